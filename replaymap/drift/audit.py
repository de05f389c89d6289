"""The audit: sending recorded requests to the live API again, and reporting what changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from replaymap.backends.base import Backend
from replaymap.backends.live import LiveError
from replaymap.backends.recording import storable_rows
from replaymap.core.messages import Request
from replaymap.core.queries import Answer, Query
from replaymap.core.records import Exchange, Removal
from replaymap.drift.caller import Caller, Failure, Progress
from replaymap.drift.changes import Change, ChangeKind, kinds_of, severity
from replaymap.drift.compare import compare_exchanges, is_refusal, new_format
from replaymap.drift.followup import LiveHistory
from replaymap.drift.plan import AuditPlan, AuditRequest, AuditScope, plan_audit
from replaymap.drift.sampling import interval
from replaymap.errors import ProviderError
from replaymap.providers.exchanges import reply_of, request_of, rescrubbed
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import check_new_tag, commit_as_tag
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot


@dataclass(frozen=True)
class Finding:
    """A request whose answer has changed."""

    audited: AuditRequest
    request: Request
    changes: tuple[Change, ...]
    before: Answer
    after: Answer

    @property
    def kinds(self) -> list[ChangeKind]:
        return kinds_of(self.changes)


@dataclass
class Audit:
    plan: AuditPlan
    planned_calls: dict[str, int]
    checked: list[AuditRequest] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unreachable: list[Failure] = field(default_factory=list)
    calls: dict[str, int] = field(default_factory=dict)
    """The live calls that were made, by provider."""
    saved: str | None = None
    """The version that holds what live said."""

    @property
    def rate(self) -> float | None:
        """The share of the checked requests whose answer changed."""
        return len(self.findings) / len(self.checked) if self.checked else None

    @property
    def interval(self) -> tuple[float, float]:
        """Where the rate of all the requests in scope lies, with 95% confidence."""
        return interval(len(self.findings), len(self.checked), self.plan.population)

    @property
    def kinds(self) -> dict[ChangeKind, int]:
        """How many requests showed each kind of change."""
        counts = Counter(kind for finding in self.findings for kind in finding.kinds)
        return {kind: counts[kind] for kind in ChangeKind if counts[kind]}

    @property
    def changes(self) -> list[Change]:
        """Each change once, however many requests showed it, and the most severe first."""
        found = dict.fromkeys(change for finding in self.findings for change in finding.changes)
        return sorted(found, key=severity)

    @property
    def endpoints(self) -> dict[str, dict[str, int]]:
        checked = Counter(audited.endpoint for audited in self.checked)
        drifted = Counter(finding.audited.endpoint for finding in self.findings)
        return {
            name: {"checked": checked[name], "drifted": drifted[name]} for name in sorted(checked)
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.plan.snapshot.version,
            "population": self.plan.population,
            "checked": len(self.checked),
            "drifted": len(self.findings),
            "unreachable": len(self.unreachable),
            "rate": self.rate,
            "interval": self.interval,
            "kinds": self.kinds,
            "endpoints": self.endpoints,
            "calls": {"planned": self.planned_calls, "made": self.calls},
            "changes": [
                {
                    "url": finding.request.url,
                    "body": finding.request.body.decode(errors="replace") or None,
                    "kinds": finding.kinds,
                    "details": finding.changes,
                }
                for finding in self.findings
            ],
            "failures": self.unreachable,
            "saved": self.saved,
        }


def audit(
    snapshot: SnapshotName | Snapshot | AuditPlan,
    live: Backend | Caller,
    scope: AuditScope | None = None,
    *,
    save: str | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Compares a snapshot's recordings, or those of a plan, with what `live` says now.

    The requests that it sends depend only on the snapshot, the scope and live's replies.
    `save` is a tag under which to commit those replies. A `Caller` adds a budget and a checkpoint.
    `progress` is called with the numbers of finished and of all requests. A request that fails is
    counted as unreachable. Raises SnapshotError if the snapshot is missing or damaged.
    """
    plan = (
        snapshot if isinstance(snapshot, AuditPlan) else plan_audit(open_snapshot(snapshot), scope)
    )
    if save is not None:
        check_new_tag(plan.snapshot.folder, save)
    caller = live if isinstance(live, Caller) else Caller(live)
    result = Audit(plan, plan.calls)

    def recorded(audited: AuditRequest) -> list[Exchange]:
        return list(filter(None, map(plan.snapshot.exchanges.get, audited.pages)))

    def ask(audited: AuditRequest) -> list[Exchange]:
        return caller.walk(request_of(recorded(audited)[0]), len(audited.pages))

    for audited, outcome in caller.each(ask, plan.requests, progress):
        before = list(map(rescrubbed, recorded(audited)))
        request = request_of(before[0])
        provider = provider_named(audited.provider)
        query = provider.understood_query(request) or Query()
        history = LiveHistory(plan.snapshot, caller, provider, query)
        try:
            finding = Finding(audited, request, *_compare(before, outcome, history))
        except ProviderError as error:
            result.unreachable.append(Failure(request.url, str(error)))
            continue
        if save is not None:
            history.look_up_replaced(finding.before, finding.after)
        result.checked.append(audited)
        result.unreachable += history.failures
        if finding.changes:
            result.findings.append(finding)
    result.findings.sort(key=lambda f: (min(map(severity, f.changes)), f.audited.pages))
    result.unreachable = sorted(set(result.unreachable))
    result.calls = caller.calls
    if save is not None and result.checked:
        result.saved = _save(plan.snapshot, caller.exchanges, save)
    return result


def _compare(
    before: Sequence[Exchange], after: Sequence[Exchange] | ProviderError, history: LiveHistory
) -> tuple[tuple[Change, ...], Answer, Answer]:
    if not isinstance(after, ProviderError):
        return compare_exchanges(before, after, history)
    # Live retries a reply that it can't read, which is also how a new format arrives.
    reply = after.reply if isinstance(after, LiveError) else None
    if reply and (changes := new_format(reply_of(before[0]), reply)):
        return changes, Answer(), Answer()
    raise after


def _save(snapshot: Snapshot, exchanges: dict[str, Exchange], tag: str) -> str:
    answers = (exchanges[key] for key in sorted(exchanges) if not is_refusal(exchanges[key]))
    rows = [row for exchange in answers for row in storable_rows(exchange)]
    # A search that lags behind the lookups must not bring a removed place back.
    rows.sort(key=lambda row: isinstance(row, Removal))
    name = f"{snapshot.folder.path}@{snapshot.version}"
    return commit_as_tag(name, rows, tag=tag, message="Save an audit's live replies").version
