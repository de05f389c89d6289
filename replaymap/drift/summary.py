"""Changes, costs and rates in words, for the terminal and the report."""

from collections.abc import Mapping, Sequence

from replaymap.drift.audit import Audit
from replaymap.drift.changes import Change, ChangeKind
from replaymap.drift.sampling import evenly


def headline(audit: Audit) -> str:
    checked = len(audit.checked)
    if audit.rate is None:
        return "No recorded request was checked."
    text = f"{len(audit.findings):,} of {plural(checked, 'request')} drifted: {audit.rate:.1%}"
    if checked < audit.plan.population:
        low, high = audit.interval
        text += f" (95% interval {low:.1%} to {high:.1%}, for all {audit.plan.population:,})"
    return f"{text}."


def describe(change: Change) -> str:
    """What happened, to follow the change's kind and label."""
    if change.distance_m is not None:
        return f"by {change.distance_m:,.0f} m"
    if change.kind is ChangeKind.RENAMED:
        return f"now {change.after or 'unnamed'}"
    if change.kind is ChangeKind.ADDRESS:
        old, new = change.before.split(", "), change.after.split(", ")
        lost, gained = ([p for p in a if p not in b] for a, b in ((old, new), (new, old)))
        if lost and gained:
            return f"{', '.join(lost)} → {', '.join(gained)}"
        return f"{'without' if lost else 'with'} {', '.join(lost or gained)}"
    return " → ".join(filter(None, (change.before, change.after)))


def calls_text(calls: Mapping[str, int]) -> str:
    each = ", ".join(f"{name} {count:,}" for name, count in calls.items())
    return plural(sum(calls.values()), "live call") + (f" ({each})" if each else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def examples(changes: Sequence[Change], most: int) -> list[Change]:
    """Up to `most` changes, in their order, shared evenly between the kinds."""
    return evenly(changes, lambda change: change.kind, most)
