"""The backend that answers from the snapshot where it can, and keeps what live says elsewhere."""

import logging
import time
from collections.abc import Iterable, Iterator

from filelock import FileLock

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveBackend
from replaymap.backends.matching import recorded_by_first_release
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Exchange, Record, Removal
from replaymap.core.terms import TERMS
from replaymap.errors import InputError
from replaymap.files import cache_folder
from replaymap.providers.exchanges import reply_to, request_of, rows_of
from replaymap.providers.registry import WEB, provider_for
from replaymap.snapshot.commit import Commit, commit, commit_journal, writable
from replaymap.snapshot.journal import Journal, JournalEntry
from replaymap.snapshot.manifest import short_hash
from replaymap.snapshot.schemas import decode_row, encode_row
from replaymap.snapshot.store import Snapshot, SnapshotName

log = logging.getLogger(__name__)


class RecordingBackend(Backend):
    """Answers from the recordings in `snapshot`, and records what they lack from `live`.

    `snapshot` is a folder, which is made if it is new. Each reply is on disk before it is returned,
    and closing commits them as a version, which `quiet` does not log. Any number of threads and
    processes may record into one snapshot: a request is paid for once.

    Raises InputError if the snapshot can't be written to. `send` raises LiveError as `live` does.
    """

    def __init__(
        self, snapshot: SnapshotName, live: LiveBackend | None = None, *, quiet: bool = False
    ) -> None:
        self._quiet = quiet
        self.folder = writable(snapshot)
        self.live = live or LiveBackend()
        self._journal = Journal(self.folder)
        self._head: Snapshot | None = None
        self._locks = cache_folder(f"in-flight/{short_hash(bytes(self.folder.path.resolve()))}")

    def send(self, request: Request) -> Reply:
        return reply_to(request, self.known(request) or self.record(request)[0])

    def known(self, request: Request) -> Exchange | None:
        """What the journal or the latest version has for a request."""
        provider = provider_for(request.url)
        key = provider.exchange_key(request)
        # In this order: a commit publishes its version before it clears the journal.
        if exchange := self._journal.get(key):
            return exchange
        if not self.folder.exists:
            return None
        head = self._head
        if head is None or head.version != self.folder.catalogue().head:
            head = self._head = Snapshot(self.folder)
        if exchange := head.exchanges.get(key):
            return exchange
        # An old key says less, so it counts only if the stored request is surely this one.
        old = recorded_by_first_release(head, request)
        return old if old and provider.exchange_key(request_of(old)) == key else None

    def record(
        self,
        request: Request,
        *,
        refresh: bool = False,
        recorded_for: Iterable[str] = (),
        through: Backend | None = None,
    ) -> tuple[Exchange, bool]:
        """The exchange for a request, and whether it took a live call.

        `through` makes that call in place of `self.live`, as a circuit breaker around it does.
        """
        provider = provider_for(request.url)
        if provider is WEB and request.method not in ("GET", "HEAD"):
            clean = WEB.scrub(request)[0]
            raise InputError(f"{clean!r} can't be recorded: other hosts get GET and HEAD only")
        # 4,096 locks, shared out by hash, bound the number of lock files.
        stripe = short_hash(provider.key(request))[:3]
        with FileLock(self._locks / stripe, poll_interval=0.005):
            if not refresh and (exchange := self.known(request)):
                return exchange, False
            # Before paying, find out whether the reply could be kept.
            self._journal.prepare()
            self._warn_of_terms(provider.name)
            exchange = provider.exchange(request, (through or self.live).send(request), time.time())
            self._journal.add(JournalEntry(exchange, tuple(recorded_for)))
        return exchange, True

    def commit(self) -> Commit:
        return commit_recordings(self.folder.path)

    def _warn_of_terms(self, origin: str) -> None:
        """Warns before a snapshot's first restricted content, in one process of all that record."""
        terms = TERMS[origin]
        is_new = not (self._head and origin in self._head.terms)
        if terms.restricted and is_new and self._journal.is_first_to(f"tell-{origin}"):
            log.warning("%s: %s", origin, terms.note)

    def close(self) -> None:
        self.live.close()
        if count := len(self._journal):
            version = self.commit().version
            if not self._quiet:
                log.info("Recorded %s. Version %s", f"{count:,}", version[:12])


def commit_recordings(snapshot: SnapshotName) -> Commit:
    """Commits the replies that wait in a snapshot's journal, and returns its latest version."""
    commit_journal(snapshot, storable_rows)
    return commit(snapshot)


def storable_rows(exchange: Exchange) -> Iterator[Record | Removal]:
    """An exchange and the records in its reply, less any that can't be stored."""
    return storable(rows_of(exchange))


def storable(rows: Iterable[Record | Removal]) -> Iterator[Record | Removal]:
    for row in rows:
        try:
            yield (
                row if isinstance(row, Removal) else decode_row(type(row), row.key, encode_row(row))
            )
        except InputError as error:
            log.warning("%s. Its reply is kept without it.", error)
