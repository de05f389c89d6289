"""Commands that compare: a snapshot with live, with another version, or with its simulator."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replaymap.cli.app import Json, Rate, Snap, Upstream, app, live_options, progress, show, table
from replaymap.errors import InputError, ProviderError

if TYPE_CHECKING:
    from replaymap.drift.fidelity import Fidelity

Budget = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Make at most this many live calls.")
]


@app.command()
def drift(
    snap: Snap,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N")] = None,
    upstream: Upstream = None,
    rate: Rate = None,
    as_json: Json = False,
) -> None:
    """Ask recorded requests again, and say what changed."""
    from replaymap.backends.live import LiveBackend
    from replaymap.drift.audit import audit
    from replaymap.drift.plan import Scope

    with LiveBackend(live_options(upstream, rate, scheduled=True)) as live:
        done = audit(snap, live, Scope(sample))
    text = f"{len(done.findings):,} of {len(done.checked):,} requests drifted"
    show(done.to_json(), text, as_json=as_json)
    raise typer.Exit(done.exit_status())


@app.command()
def fidelity(
    snap: Snap,
    requests: Annotated[
        Path, typer.Option(metavar="FILE", help="One provider URL a line, or a miss log.")
    ],
    budget: Budget = None,
    upstream: Upstream = None,
    rate: Rate = None,
    as_json: Json = False,
) -> None:
    """Send unrecorded requests to the simulator and to live, and say how often they agree."""
    from replaymap.backends.live import LiveBackend
    from replaymap.drift import fidelity
    from replaymap.ingest.plans import plan_requests

    asked = [job.request for job in plan_requests(requests)]
    with LiveBackend(live_options(upstream, rate)) as live, progress("Comparing") as advance:
        done = fidelity.fidelity(snap, live, asked, budget=budget, progress=advance)
    if not (done.trials or done.unreachable):
        raise InputError(f"every request in {requests} is recorded, so none would be simulated")
    show(done.to_json(), _fidelity_text(done), as_json=as_json)
    if done.unreachable:
        first = done.unreachable[0]
        raise ProviderError(f"{len(done.unreachable):,} unreachable. The first: {first.reason}")


def _fidelity_text(done: "Fidelity") -> str:
    rows = [
        (
            name,
            f"{one.n:,}",
            _percent(one.agreement),
            f"{one.answered:,}",
            _percent(one.agreement_answered),
        )
        for name, one in (done.endpoints | {"all": done.overall}).items()
    ]
    parts = [table([("endpoint", "requests", "agree", "live answered", "agree"), *rows])]
    if worst := done.to_json()["worst"][:5]:
        lines = (
            f"  {one['url']} {one['body'] or ''}\n"
            f"    simulated  {one['simulated'] or 'nothing'}\n"
            f"    live       {one['live'] or 'nothing'}"
            for one in worst
        )
        parts.append("\n".join(("The worst disagreements:", *lines)))
    skipped = f" Left out {done.recorded:,} that are recorded." if done.recorded else ""
    return "\n\n".join((*parts, f"Made {_calls(done.calls)}.{skipped}"))


def _calls(calls: Mapping[str, int]) -> str:
    total = sum(calls.values())
    each = ", ".join(f"{name} {count:,}" for name, count in calls.items())
    return f"{total:,} live call{'s' * (total != 1)}" + (f" ({each})" if each else "")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
