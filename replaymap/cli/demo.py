"""The command that shows the whole loop."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from replaymap.cli.app import app, say, show, table

if TYPE_CHECKING:
    from replaymap.backends.base import Call
    from replaymap.demo import Demo


@app.command()
def demo() -> None:
    """Run the whole loop on embedded data, in a new folder here."""
    from replaymap.demo import run_demo

    say("Running on embedded data, with no key and no network ...")
    done = run_demo(Path())
    steps = (
        f"\n{number}. {title}\n{textwrap.indent(details, '   ')}"
        for number, (title, details) in enumerate(_steps(done).items(), 1)
    )
    credits_ = dict.fromkeys(f"{t.credit} ({t.licence})" for t in done.snapshot.terms.values())
    closing = f"\nNext: replaymap view {done.folder / 'run'}\nData: {'; '.join(credits_)}"
    show(None, "\n".join((*steps, closing)), as_json=False)


def _steps(done: "Demo") -> dict[str, str]:
    from replaymap.drift.summary import describe

    counts, results, again = done.snapshot.counts, done.results, done.reproduction
    searches = [
        (provider, text, call.reply.source, _top_hit(call))
        for (provider, text), call in done.searches.items()
    ]
    changes = [(change.kind, change.label, describe(change)) for change in done.audit.changes]
    return {
        "Built a snapshot from central Helsinki, a world gazetteer and real recordings": (
            f"{done.folder / 'snapshot'}@{done.snapshot.version[:12]}\n"
            f"{counts['exchanges']:,} recordings, {counts['places']:,} places, "
            f"{counts['shapes']:,} map shapes, {counts['panoramas']:,} synthetic panoramas"
        ),
        "Answered searches, recorded or not, in three APIs' formats": table(searches),
        f"Evaluated a scripted baseline on {results.n} synthetic shop signs": (
            f"{results.accuracy['500m']:.0f}% within 500 m, from the signs' text and a search tool"
        ),
        "Reproduced that run": (
            f"Identical results, and identical replies to its {again.calls} calls"
            if again.identical and not again.simulated_otherwise
            else f"DIFFERENT. {again.difference}"
        ),
        "Audited drift, against recordings of a map in which we edited three shops": (
            f"{len(done.audit.findings)} of {len(done.audit.checked)} answers changed\n"
            f"{table(sorted(changes))}"
        ),
    }


def _top_hit(call: "Call") -> str:
    for place in call.answer.places[:1]:
        return f"{place.label} ({place.lat:.4f}, {place.lon:.4f})"
    return "(an empty reply)"
