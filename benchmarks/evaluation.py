"""`score` beside the script of Thinking with Map's authors, in CPU time with start-up.

python -m benchmarks.evaluation Thinking-with-Map/api_evaluation

eval/README.md says how to get that folder. Their script needs geopy.
"""

import json
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import REPLAYMAP, compile_package, timed
from benchmarks.measure import print_table

THEIRS = "import api_test, sys; api_test.statistics_by_data_source(sys.argv[1])"


def repeated(source: Path, times: int) -> Iterator[str]:
    """The answers again and again, as those to further tasks."""
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines() * times):
        yield json.dumps(json.loads(line) | {"index": number}, ensure_ascii=False)


def row(folder: Path, answers: Path, rounds: int) -> tuple[int, float, float, float]:
    ours = [*REPLAYMAP, "score", answers, "--protocol", "thinking-with-map", "--json"]
    commands = ours, [sys.executable, "-c", THEIRS, answers]
    runs = [timed(command, folder) for command in commands * rounds]
    results = json.loads(runs[0][1])
    shares = [round(100 * float(text), 2) for text in re.findall(r"ACC@.*: (.*)", runs[1][1])]
    assert shares == list(results["accuracy"].values())
    ours_s, theirs_s = (statistics.median(cpu_s for cpu_s, _ in runs[n::2]) for n in (0, 1))
    return results["n"], ours_s, theirs_s, theirs_s / ours_s


def main(folder: Path, large: Path) -> None:
    compile_package()
    published = folder / "api_results" / "amap_v1_o3.jsonl"
    large.write_text("\n".join(repeated(published, 40)), encoding="utf-8")
    rows = row(folder, published, rounds=5), row(folder, large, rounds=1)
    print_table("Scoring o3's answers", ("Answers", "replaymap, s", "Theirs, s", "Ratio"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).absolute(), Path(scratch, "answers.jsonl"))
