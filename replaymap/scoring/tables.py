"""Results as rows of text, for the terminal and for the page alike."""

import re
from collections.abc import Iterator, Mapping
from typing import Final

from replaymap.scoring.analysis import Analysis
from replaymap.scoring.episode_stats import Step
from replaymap.scoring.metrics import RADII_M, Comparison, Scores
from replaymap.scoring.results import Results

Rows = list[list[str]]
"""The first is the heading."""
Span = tuple[float, float]

_TITLES: Final = {"median_km": "median km", "mean_km": "mean km"}
_BRIEF: Final = ("country", "state", "city", "median_km")


def metric_values(scores: Scores) -> dict[str, float]:
    return scores.accuracy | scores.metrics


def title(name: str) -> str:
    return _TITLES.get(name) or re.sub(r"^(\d+)", r"within \1 ", name)


def number(name: str, value: float, sign: str = "") -> str:
    digits = 2 if not name.endswith("_km") or abs(value) < 100 else 0
    return f"{value:{sign},.{digits}f}"


def metric_text(scores: Scores, name: str) -> tuple[str, str]:
    """A metric and its interval."""
    return _with_unit(name, metric_values(scores)[name]), _span(name, scores.intervals[name])


def aggregates(results: Results) -> dict[str, Scores]:
    """Each way of counting a task's answers, by its usual name."""
    named = {
        "pass@1" if results.best or results.verified else "score": results,
        f"best@{results.samples}": results.best,
        f"verifier@{results.samples}": results.verified,
    }
    return {name: scores for name, scores in named.items() if scores}


def headline(results: Results) -> Rows:
    """A row for each metric, with its interval."""
    columns = aggregates(results)
    rows = [["", *(text for name in columns for text in (name, "95% interval"))]]
    for name in sorted(metric_values(results), key=_order):
        rows.append([title(name)])
        for scores in columns.values():
            rows[-1] += metric_text(scores, name) if name in scores.intervals else ("", "")
    return rows


def breakdown(column: str, groups: Mapping[str, Scores]) -> Rows:
    """A row for each value of a column."""
    had = (name for each in groups.values() for name in metric_values(each))
    names = [name for name in dict.fromkeys(had) if name in _BRIEF or name in RADII_M]
    rows = [[column, "n", *(_TITLES.get(name, name) for name in names)]]
    for value, scores in groups.items():
        found = metric_values(scores)
        cells = (number(name, found[name]) if name in found else "" for name in names)
        rows.append([value or "(none)", f"{scores.n:,}", *cells])
    return rows


def comparison(against: Comparison) -> Rows:
    rows = [[f"{against.n:,} tasks in both", "this", "other", "difference", "95% interval", "p"]]
    for name in sorted(against.differences, key=_order):
        each = against.differences[name]
        values = number(name, each.value), number(name, each.other)
        gap = number(name, each.difference, "+"), _span(name, each.interval, "+")
        rows.append([title(name), *values, *gap, f"{each.p:.3f}"])
    return rows


def bounds(scores: Mapping[str, float], spans: Mapping[str, Mapping[str, Span]]) -> Rows:
    """A row for each metric, with its range under each heading of `spans`."""
    rows = [["", "score", *spans]]
    for name in sorted(scores, key=_order):
        ranges = (_span(name, by_name[name]) for by_name in spans.values())
        rows.append([title(name), _with_unit(name, scores[name]), *ranges])
    return rows


def progress_by_turn(steps: list[Step]) -> Rows:
    rows = [["after turn", "mean km", "km closer", "with the right city", "with a wrong one"]]
    for turn, step in enumerate(steps, 1):
        gains = step.improvement_km, *map(step.improvement_by_city_km.get, ("right", "wrong"))
        cells = ("" if km is None else number("_km", km, "+") for km in gains)
        rows.append([str(turn), number("_km", step.mean_km), *cells])
    return rows


def analyses(analysis: Analysis) -> Iterator[Rows]:
    if first := analysis.first_guess:
        rows = [["First guess", f"in {first.n:,} episodes"]]
        for name, km in first.median_km.items():
            rows.append([f"median km, where the last city is {name}", number("_km", km)])
        if last := first.with_last_error:
            rows.append(
                ["with the last error", f"Spearman {last.spearman:+.3f}, p {last.spearman_p:.3g}"]
            )
        if fit := first.right_city:
            rows.append(
                ["log-odds of the right city", f"{fit.slope:+.3f} per ln(1 + km), p {fit.p:.3g}"]
            )
        yield rows
    rows = [["behaviour", "outcome", "n", "Pearson", "p", "Spearman", "p"]]
    for behaviour, outcomes in analysis.correlations.items():
        for outcome, each in outcomes.items():
            linear = f"{each.pearson:+.3f}", f"{each.pearson_p:.3g}"
            by_rank = f"{each.spearman:+.3f}", f"{each.spearman_p:.3g}"
            rows.append([behaviour, outcome, f"{each.n:,}", *linear, *by_rank])
    if len(rows) > 1:
        yield rows
    words = ([country, ", ".join(terms)] for country, terms in analysis.words.items())
    yield [["country", "characteristic words"], *words]


def facts(results: Results) -> Iterator[tuple[str, str]]:
    """What was scored, on which data, and how."""
    if data := results.data:
        yield "Model", f"{results.model} (system: {results.system})"
        live = ", and live APIs" if data.live else ""
        yield "Data", f"snapshot {data.snapshot[:12]} ({', '.join(data.origins)}){live}"
        if data.no_data:
            yield "Coverage", str(data.no_data)
    each = f", {results.samples} answers each" if results.samples > 1 else ""
    lost = f"; {results.unanswered:,} gave no position" if results.unanswered else ""
    yield "Tasks", f"{results.n:,}{each}, under the protocol {results.protocol}{lost}"
    if results.verifier:
        yield "Verifier", results.verifier
    if results.judge or "country" in results.metrics:
        yield "Judge", results.judge or "none: levels are graded by the protocol's own rule"
    if results.resolved:
        yield "Geocoder", f"{results.geocoder}: {_counts(results.resolved)}"
    if stats := results.conduct:
        stops = _counts(stats.stops).replace("_", " ")
        yield "Episodes", f"{stats.turns} turns and reward {stats.reward} on average: {stops}"
        failures = {"failed": stats.tool_errors, "blocked moves": stats.blocked_moves}
        if actions := _counts(stats.actions | failures):
            yield "Actions", actions
        if stats.calls:
            shares = ", ".join(f"{share:g}% {name}" for name, share in stats.sources.items())
            yield "Calls", f"{stats.calls:,}: {shares}"
    if tokens := results.tokens:
        cost = "" if results.cost is None else f", which cost {results.cost:,.4f}"
        yield "Tokens", f"{tokens.prompt:,} prompt and {tokens.completion:,} completion{cost}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _with_unit(name: str, value: float) -> str:
    return number(name, value) + ("" if name.endswith("_km") else "%")


def _span(name: str, ends: Span, sign: str = "") -> str:
    return " to ".join(number(name, end, sign) for end in ends)


def _order(name: str) -> float:
    """Distances from near to far, then the rest as they come."""
    if not name[0].isdigit():
        return float("inf")
    return float(name.removesuffix("m").replace("k", "e3"))
