"""A run's episodes as a page shows them: messages, grades, walks and search results."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Final

import msgspec

from replaymap.agent.episode import Episode, Stop
from replaymap.agent.final_answer import in_datum
from replaymap.agent.task import Task
from replaymap.agent.tool import CallRecord, Observation
from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import Lookup, Nearby, Query, Search, StreetView
from replaymap.evaluation import runs
from replaymap.evaluation.runs import Run
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.models.chat import Image
from replaymap.providers.registry import provider_for
from replaymap.reports.page import thumbnail_url
from replaymap.scoring.judges import ModelCall
from replaymap.scoring.protocols import Grade
from replaymap.snapshot.store import Snapshot

_PIXELS_IN_ALL: Final = 120_000_000
"""Images shrink as a run grows, to keep its page at some tens of megabytes."""
_LONGEST_PX: Final = (96, 1280)
_ENDINGS: Final = {
    Stop.TURN_LIMIT: "It ran out of turns.",
    Stop.TOKEN_LIMIT: "It ran out of tokens.",
    Stop.REFUSED: "A content filter blocked it.",
}


class _Message(msgspec.Struct, omit_defaults=True):
    role: str
    text: int
    images: list[int] = []
    tags: list[str] = []
    turn: int = 0
    """From 1."""
    views: list[tuple[Point | None, float]] = []
    """Where a street-view agent stood, and its heading."""
    places: list[tuple[str, Point]] = []
    """What a search returned."""


class _Answer(msgspec.Struct, omit_defaults=True):
    """An episode, or the verifier's call, with its grade."""

    sample: int | None
    name: str
    guess: Point | None
    error_m: float | None
    levels: dict[str, bool]
    note: str
    messages: list[_Message]


class TaskRow(msgspec.Struct, omit_defaults=True):
    id: str
    name: str
    truth: Point | None
    columns: dict[str, str]
    runs: list[list[_Answer]]
    """For each run on the page, its answers to this task."""

    def points(self) -> Iterator[Point]:
        """Where the map needs detail."""
        answers = [answer for run in self.runs for answer in run]
        walks = (point for one in answers for said in one.messages for point, _ in said.views)
        return filter(None, (self.truth, *(answer.guess for answer in answers), *walks))


class EpisodeData:
    """Collects tasks' episodes for one page, which holds each distinct text and image once."""

    def __init__(self, shown_runs: Sequence[Run], snapshot: Snapshot | None) -> None:
        self._texts: dict[str, int] = {}
        self._images: dict[Image, tuple[int, Run]] = {}
        self.unlocated = 0
        """Searches and street views whose positions the snapshot, if there is one, can't give."""
        by_run = [self._answers(run, snapshot) for run in shown_runs]
        self.rows = [
            TaskRow(task.id, _name(task), task.truth, task.extra, [one[task.id] for one in by_run])
            for task in shown_runs[0].tasks
            if all(task.id in one for one in by_run)
        ]

    def to_json(self) -> dict[str, Any]:
        least_px, most_px = _LONGEST_PX
        fitting_px = math.isqrt(_PIXELS_IN_ALL // max(1, len(self._images)))

        def url(image: Image) -> str:
            content = self._images[image][1].image(image).content
            return thumbnail_url(content, max(least_px, min(fitting_px, most_px)))

        with ThreadPoolExecutor() as threads:
            urls = list(threads.map(url, self._images))
        return {"tasks": self.rows, "texts": list(self._texts), "images": urls}

    def _answers(self, run: Run, snapshot: Snapshot | None) -> dict[str, list[_Answer]]:
        locator = _Locator(snapshot, strict=run.lock.strict)
        tasks = {task.id: task for task in run.tasks}
        episodes = {(episode.task, episode.sample): episode for episode in run.transcripts}
        verifications = {c.task: c for c in run.rows(runs.VERIFIER, ModelCall) if not c.among}
        answers = defaultdict(list)
        for grade in run.grades.answers:
            if grade.sample is not None and (episode := episodes.get((grade.task, grade.sample))):
                stop, messages = episode.stop, list(self._messages(run, episode, locator))
            elif not grade.among and (call := verifications.get(grade.task)):
                said = ("system", call.prompt), ("assistant", call.reply)
                stop, messages = None, [_Message(role, self._text(text)) for role, text in said]
            else:
                continue
            answers[grade.task].append(_answer(tasks[grade.task], grade, stop, messages))
        self.unlocated += locator.failures
        return answers

    def _messages(self, run: Run, episode: Episode, locator: "_Locator") -> Iterator[_Message]:
        """Just what the model saw and said, each observation tagged with where it came from."""
        seen = Observation(receipts=episode.opening_receipts)
        views: list[tuple[Point | None, float]] = []
        for number, turn in enumerate(episode.turns, 1):
            views = views if seen.blocked else locator.views(seen.receipts) or views
            tags = sorted({receipt.source.value for receipt in seen.receipts})
            tags += ["error"] * seen.error + ["blocked"] * seen.blocked
            for shown in turn.shown:
                text = self._text(shown.text)
                if shown.role != "system":
                    images = [self._image(image, run) for image in shown.images]
                    places = list(locator.places(seen))
                    yield _Message(shown.role, text, images, tags, number, views, places)
                elif not turn.restarts:
                    yield _Message(shown.role, text)
            yield _Message("assistant", self._text(turn.reply), tags=["cut short"] * turn.truncated)
            seen = turn.observation or Observation()

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _image(self, image: Image, run: Run) -> int:
        return self._images.setdefault(image, (len(self._images), run))[0]


class _Locator:
    """Finds the positions behind a run's calls. A run keeps only requests and replies' hashes."""

    def __init__(self, snapshot: Snapshot | None, *, strict: bool) -> None:
        self._backend = ReplayBackend(snapshot, strict=strict) if snapshot else None
        self.failures = 0

    def views(self, calls: Sequence[CallRecord]) -> list[tuple[Point | None, float]]:
        queries = [query for call in calls if isinstance(query := _query(call), StreetView)]
        # A grid of views is preceded by the view at the spawn, which the model does not see.
        return [(self._position(one.spot.key), one.heading or 0) for one in queries[1:] or queries]

    def places(self, seen: Observation) -> Iterator[tuple[str, Point]]:
        for call in seen.receipts:
            if not isinstance(_query(call), Search | Nearby | Lookup):
                continue
            reply = self._backend.send(call.request) if self._backend else None
            if reply is None or hashlib.sha256(reply.body).hexdigest() != call.reply_sha256:
                self.failures += 1
            elif answer := provider_for(call.request.url).read_reply(call.request, reply):
                # A system may cut a long observation short.
                listed = (place for place in answer.places if place.label in seen.text)
                yield from ((place.label, place.point) for place in listed if place.point)

    def _position(self, key: str) -> Point | None:
        table = self._backend.snapshot.panoramas if self._backend else None
        panorama = table.get(table.full_key(key)) if table else None
        self.failures += panorama is None
        return panorama.point if panorama else None


def _query(call: CallRecord) -> Query | None:
    return provider_for(call.request.url).understood_query(call.request)


def _name(task: Task) -> str:
    return ", ".join(dict.fromkeys(filter(None, (task.extra.get("name"), task.city, task.country))))


def _answer(task: Task, grade: Grade, stop: Stop | None, messages: list[_Message]) -> _Answer:
    guess = in_datum(grade.guess, task.datum, Datum.WGS84)
    return _Answer(
        grade.sample,
        name=guess.place or ", ".join(filter(None, (guess.city, guess.country))) if guess else "",
        guess=guess.point if guess else None,
        error_m=grade.distance_m,
        levels=grade.levels,
        note=" ".join(_explanations(grade, stop)),
        messages=messages,
    )


def _explanations(grade: Grade, stop: Stop | None) -> Iterator[str]:
    """The system and the scoring protocol each read a reply, and may find different things."""
    has_position = bool(grade.guess and grade.guess.point)
    if stop in _ENDINGS:
        yield _ENDINGS[stop]
    if stop is Stop.NO_ANSWER and has_position:
        yield "The reply is not in the system's format, but the protocol found a position in it."
    if grade.distance_m is not None and not has_position:
        yield "It gave no position, so the protocol measured from a fixed point."
    if grade.dropped:
        yield "The protocol leaves it out of the results."
    if grade.failure:
        yield f"A model call failed: {grade.failure}."
