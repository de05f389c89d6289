"""Scoring protocols: how an answer is read and measured, and what becomes of a failure."""

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import msgspec

from replaymap.agent.answers import (
    Guess,
    read_any,
    read_city_json,
    read_place_name,
    read_strict_json,
    stated_names,
    without_thinking,
)
from replaymap.agent.episode import Episode, Stop
from replaymap.agent.final_answer import Geocoder, in_datum, read_answer, read_bare_address
from replaymap.agent.rewards import matched_level
from replaymap.agent.task import Task
from replaymap.errors import InputError
from replaymap.geo import gazetteer
from replaymap.geo.datum import Datum
from replaymap.geo.ellipsoid import geodesic_m
from replaymap.geo.point import Point
from replaymap.models.chat import join_reasoning, split_reasoning
from replaymap.scoring.bootstrap import Average

LEVELS: Final = ("continent", "country", "state", "city")
_HONIARA: Final = Point(-9.4306698, 159.9526758)
_GEOVISTA_READS_CHARS: Final = 4000

Levels = dict[str, bool]
"""Whether an answer is right at each level on which it is graded."""


class Prediction(msgspec.Struct, frozen=True):
    """One answer to a task, not yet graded."""

    task: Task
    reply: str
    datum: Datum
    """Of the coordinates in `reply`."""
    sample: int | None = 0
    """Which of the task's answers this is. None is the verifier's."""
    guess: Guess | None = None
    """What a system or a file has already made of the reply, in WGS-84."""
    is_final: bool = True
    """False for a tool call or a reply that was cut off: no answer is read from either."""
    names: dict[str, str] | None = None
    """The names that IMAGEO-Bench's own code read from the reply, empty ones included."""
    failure: str = ""
    among: int = 0
    """These two are as in `Grade`."""

    @classmethod
    def of_episode(cls, task: Task, episode: Episode) -> "Prediction":
        is_final = episode.stop in (Stop.ANSWERED, Stop.NO_ANSWER)
        # Reasoning that a server sends apart is no part of the reply, even for GeoVista's rules.
        reasoning, rest = split_reasoning(reply := episode.reply)
        if rest and join_reasoning(reasoning, rest) == reply:
            reply = rest
        failure = "policy refused" if episode.stop is Stop.REFUSED else ""
        return cls(
            task, reply, episode.datum, episode.sample, episode.guess, is_final, failure=failure
        )

    @property
    def final_reply(self) -> str:
        return self.reply if self.is_final else ""


class Grade(msgspec.Struct, frozen=True, omit_defaults=True):
    """An answer as a protocol found it."""

    task: str
    """The task's id."""
    sample: int | None
    guess: Guess | None = None
    """In the label's datum."""
    distance_m: float | None = None
    """None if the answer or the label has no position."""
    levels: Levels = {}
    dropped: bool = False
    """Whether the protocol leaves this answer out of every metric."""
    failure: str = ""
    """A model call that gave no usable reply, such as `policy refused` or `judge unreadable`."""
    among: int = 0
    """For a verifier that saw only the task's first episodes, how many."""


@dataclass(frozen=True)
class Protocol:
    name: str
    read: Callable[[Prediction, Geocoder], Guess | None]
    """Gives a guess in the label's datum."""
    distance_m: Callable[[Point, Point], float]
    levels: Callable[[Prediction, Guess], Levels] | None = None
    median: Average = Average.MEDIAN
    drops_missing: bool = False
    """Whether a task that got an empty reply, or none, is left out."""
    drops_unread: bool = False
    """Whether an answer with no position is left out of the distances."""
    fallback: Point | None = None
    """Where an answer with no position is taken to be."""
    unmeasured_type: str | None = None
    """The `data_type` of the tasks that are left out of the distances."""
    extracts: bool = False
    """Whether a judge, if there is one, also picks the address out of a reply."""
    judge: str = ""
    geocoder: str = ""
    """With `judge`, what the paper used."""

    def measures(self, task: Task) -> bool:
        return task.point is not None and task.extra.get("data_type", "") != self.unmeasured_type

    def measure(self, task: Task, guess: Guess | None) -> float | None:
        point = (guess and guess.point) or self.fallback
        if point is None or task.point is None or not self.measures(task):
            return None
        return self.distance_m(point, task.point)

    def grade(self, prediction: Prediction, guess: Guess | None, *, by_level: bool = True) -> Grade:
        task = prediction.task
        blank = Grade(
            task.id, prediction.sample, failure=prediction.failure, among=prediction.among
        )
        if self.drops_missing and not (prediction.reply or prediction.guess):
            return msgspec.structs.replace(blank, dropped=True)
        levels = self.levels(prediction, guess or Guess()) if self.levels and by_level else {}
        distance_m = self.measure(task, guess)
        return msgspec.structs.replace(blank, guess=guess, distance_m=distance_m, levels=levels)


def levels_down_to(finest: str | None, levels: tuple[str, ...] = LEVELS[1:]) -> Levels:
    """A right city implies a right state and country. With no finest level, all are wrong."""
    right = LEVELS[: LEVELS.index(finest) + 1] if finest else ()
    return {level: level in right for level in levels}


# Readers


def _read_strictly(prediction: Prediction, geocoder: Geocoder) -> Guess | None:
    return in_datum(
        read_strict_json(prediction.final_reply), prediction.datum, prediction.task.datum
    )


def _read_fairly(prediction: Prediction, geocoder: Geocoder) -> Guess | None:
    guess = prediction.guess
    if guess and not (guess.point or guess.resolved):  # A file's columns of names.
        written = in_datum(read_any(prediction.final_reply), prediction.datum, Datum.WGS84)
        guess = written or _geocoded(guess, geocoder)
    guess = guess or read_answer(prediction.final_reply, prediction.datum, geocoder)
    return in_datum(guess, Datum.WGS84, prediction.task.datum)


def _read_name(prediction: Prediction, geocoder: Geocoder) -> Guess | None:
    """The position of the place that an answer names. Its own coordinates don't count."""
    readers = read_place_name, read_any, read_city_json, read_bare_address
    guesses = (read(prediction.final_reply) for read in readers)
    guess = prediction.guess or next(filter(None, guesses), None)
    return in_datum(guess and _geocoded(guess, geocoder), Datum.WGS84, prediction.task.datum)


def _geocoded(guess: Guess, geocoder: Geocoder) -> Guess | None:
    if guess.resolved:
        return guess
    name = guess.place or ", ".join(filter(None, (guess.city, guess.state, guess.country)))
    return geocoder(name) if name else None


def _read_as_geovista(prediction: Prediction, geocoder: Geocoder) -> Guess | None:
    if len(prediction.reply) > _GEOVISTA_READS_CHARS:
        read = prediction.reply[:_GEOVISTA_READS_CHARS]
        if read_place_name(read) != read_place_name(prediction.reply):
            prediction = msgspec.structs.replace(prediction, reply=read, guess=None)
    return unless_unknown(_read_name(prediction, geocoder))


def unless_unknown(guess: Guess | None) -> Guess | None:
    """GeoVista gives up on an address that has the word anywhere."""
    if guess and "unknown" in guess.place.lower():
        return Guess(place=guess.place, resolved="nothing")
    return guess


def _read_as_imageo(prediction: Prediction, geocoder: Geocoder) -> Guess | None:
    guess = in_datum(prediction.guess, Datum.WGS84, prediction.task.datum)
    if prediction.names is None and not (guess and guess.point):
        guess = (
            in_datum(read_any(prediction.final_reply), prediction.datum, prediction.task.datum)
            or guess
        )
    if guess and guess.point and 0 in (guess.point.lat, guess.point.lon):
        return msgspec.structs.replace(guess, point=None)
    return guess


# Levels


def _levels_by_meaning(prediction: Prediction, guess: Guess) -> Levels:
    """Names in any language and spelling, on the levels that the label has."""
    task = prediction.task
    labelled = tuple(level for level in LEVELS[1:] if getattr(task, level))
    levels = levels_down_to(matched_level(guess, task), labelled)
    if continent := _continent(task.country):
        return {"continent": levels["country"] or _continent(guess.country) == continent} | levels
    return levels


def _continent(country: str) -> str:
    entries = gazetteer.named(country) if country else []
    return entries[0].continent if entries and entries[0].kind == "country" else ""


def _levels_by_word(prediction: Prediction, guess: Guess) -> Levels:
    """GeoVista's rule: the label, in ASCII, as whole words anywhere but in the thinking."""
    if not any(getattr(prediction.task, level) for level in LEVELS[1:]):
        return {}  # A bare position, such as a photo's GPS tags, has no name to find.
    text = f" {_ascii_words(without_thinking(prediction.final_reply)[:_GEOVISTA_READS_CHARS])} "
    labels = ((level, _ascii_words(getattr(prediction.task, level))) for level in LEVELS[:0:-1])
    return levels_down_to(next((at for at, name in labels if name and f" {name} " in text), ""))


def _ascii_words(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return " ".join(re.findall(r"[a-z0-9]+", plain))


def _levels_by_spelling(prediction: Prediction, guess: Guess) -> Levels:
    """IMAGEO-Bench's rule. An absent name is left out. An empty one is wrong, but for a state."""
    said = prediction.names
    if said is None:
        read = {level: name for level in LEVELS[1:] if (name := getattr(guess, level))}
        said = stated_names(prediction.final_reply) | read
    return {
        level: _spelling(level, said[level]) == _spelling(level, true)
        for level in LEVELS[1:]
        if (true := getattr(prediction.task, level)) and level in said
        if said[level] or level != "state"
    }


def _spelling(level: str, name: str) -> str:
    name = name.lower()
    return _us_state_codes().get(name.strip(), name.strip()) if level == "state" else name


@functools.cache
def _us_state_codes() -> dict[str, str]:
    """Of the fifty states, in lower case."""
    states = (entry for entry in gazetteer.entries() if entry.id.startswith("US."))
    return {state.name.lower(): state.id[3:].lower() for state in states if state.id != "US.DC"}


_on_6371_km = functools.partial(Point.distance_m, radius_m=6_371_000)

FAIR: Final = Protocol("fair", _read_fairly, geodesic_m, _levels_by_meaning)

# A stored run keeps each answer as it was read, with its levels, so those rules may improve.
# Its distances and averages are worked out again, so a change to those needs a new protocol.
PROTOCOLS: Final = {
    protocol.name: protocol
    for protocol in (
        FAIR,
        Protocol("thinking-with-map", _read_strictly, geodesic_m, drops_missing=True),
        Protocol(
            "geovista",
            _read_as_geovista,
            Point.distance_m,
            _levels_by_word,
            median=Average.LOWER_MEDIAN,
            drops_missing=True,
            fallback=_HONIARA,
            unmeasured_type="planetary",
            extracts=True,
            judge="gpt-4o-mini",
            geocoder="Google Geocoding",
        ),
        Protocol(
            "geoagent", _read_name, _on_6371_km, _levels_by_meaning, geocoder="Google Geocoding"
        ),
        Protocol("imageo", _read_as_imageo, _on_6371_km, _levels_by_spelling, drops_unread=True),
    )
}


def protocol_named(name: str, *, judged: bool = False) -> Protocol:
    if (protocol := PROTOCOLS.get(name.lower())) is None:
        raise InputError(f"no protocol is called {name!r}: use {', '.join(PROTOCOLS)}")
    if judged and not protocol.levels:
        raise InputError(f"the protocol {name} has no levels for a judge to grade")
    return protocol
