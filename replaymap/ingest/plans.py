"""Recording plans: lists of jobs, such as those in a file of URLs or a miss log.

A job is one request. As in a crawler, its reply may add more jobs: the next page, an image's
metadata, or the quarters of a crowded cell. `recording` runs a plan.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from replaymap.backends.breaker import circuit_of
from replaymap.backends.misses import Miss
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import FindPanorama, StreetView
from replaymap.errors import InputError, input_errors
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.providers.ambiguous import has_hash
from replaymap.providers.base import Provider
from replaymap.providers.registry import WEB, provider_for
from replaymap.tabular import read_lines

log = logging.getLogger(__name__)

_WITH_FOLLOW_UPS = (FindPanorama, StreetView)
_URL = re.compile(r"https?://[^\s/?#]+.*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Job:
    """One request to record, and how to find the requests that follow from its reply."""

    request: Request
    tasks: tuple[str, ...] = ()
    """Hashes of the tasks that it is recorded for."""
    pages: int = 1
    """How many pages to record, this one included."""
    then: "Callable[[Job, Reply], Iterable[Job]] | None" = None
    """What else to ask, given the last page's reply. Jobs that are equal in it are done once."""
    first_page: "Job | None" = None
    """If this is a later page, the job of the first."""

    @cached_property
    def provider(self) -> Provider:
        return provider_for(self.request.url)

    @cached_property
    def key(self) -> str:
        return self.provider.exchange_key(self.request)

    @cached_property
    def server(self) -> str:
        """Its circuit in the circuit breaker: a provider, or a single other host."""
        return circuit_of(self.request)

    @property
    def may_add_jobs(self) -> bool:
        """Whether its reply may add jobs."""
        has_follow_ups = isinstance(self.provider.understood_query(self.request), _WITH_FOLLOW_UPS)
        return self.pages > 1 or self.then is not None or has_follow_ups

    def following(self, reply: Reply) -> list["Job"]:
        """The jobs that this one's reply leads to, those whose tokens expire first."""
        jobs = [Job(more, self.tasks) for more in self.provider.follow_ups(self.request, reply)]
        if self.pages > 1 and (page := self.provider.next_page(self.request, reply)):
            first = self.first_page or self
            return [replace(self, request=page, pages=self.pages - 1, first_page=first), *jobs]
        return [*jobs, *self.then(self, reply)] if self.then else jobs


def plan_requests(
    path: str | Path, options: ReadOptions = DEFAULT_OPTIONS, *, pages: int = 1
) -> list[Job]:
    """A plan for `record`: the requests in a file of URLs or a miss log, the most frequent first.

    `options` gives the file's encoding, and `pages` how many pages of each result to record. Raises
    InputError if the file is empty or has a bad line.
    """
    counts: Counter[str] = Counter()
    jobs: dict[str, Job] = {}
    tasks: dict[str, set[str]] = {}
    for number, line in enumerate(read_lines(Path(path), options), 1):
        if not (text := line.strip()) or text.startswith("#"):
            continue
        with input_errors(f"{path}, line {number}", InputError):
            miss = _read_line(text)
            job = Job(miss.request, pages=pages)
            # Of a URL and its hashed form in a miss log, only the first can be asked.
            if job.key not in jobs or has_hash(jobs[job.key].request):
                jobs[job.key] = job
        counts[job.key] += 1
        tasks.setdefault(job.key, set()).update(filter(None, [miss.task]))
    if not jobs:
        raise InputError(f"{path} is empty: it has no requests")
    plan = [
        replace(jobs[key], tasks=tuple(sorted(tasks[key])))
        for key, _ in counts.most_common()
        if jobs[key].provider is not WEB or jobs[key].request.method in ("GET", "HEAD")
    ]
    if unrecordable := len(jobs) - len(plan):
        log.warning("%s: left out %d to other hosts: neither GET nor HEAD", path, unrecordable)
    return plan


def _read_line(text: str) -> Miss:
    # No message quotes the line, which may hold a key.
    with input_errors("not a line of a miss log"):
        if text.startswith("{"):
            miss = msgspec.json.decode(text, type=Miss)
        else:  # A spreadsheet quotes a URL that holds a comma.
            miss = Miss(text[1:-1] if text[0] == text[-1] == '"' else text)
    if not _URL.fullmatch(miss.url):
        raise InputError("expected a URL that starts with http:// or https://")
    return miss
