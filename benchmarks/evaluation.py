"""CPU time of the evaluation commands, start-up included: `python -m benchmarks.evaluation [N]`.

The policy is the scripted baseline on N synthetic town signs, so the times are replaymap's own.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import print_table


def cpu_s(folder: str, command: str) -> float:
    before = os.times()
    arguments = [sys.executable, "-m", "replaymap", *command.split()]
    subprocess.run(arguments, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main(count: int) -> None:
    commands = (
        "eval demo --tasks tasks/test.jsonl --system minimal --policy baseline --out run",
        "score run --protocol thinking-with-map",
        "reproduce run",
        "reproduce run --snapshot demo",
        "coverage demo --tasks tasks/test.jsonl",
        "view run",
    )
    with tempfile.TemporaryDirectory() as folder:
        cpu_s(folder, f"tasks demo --make towns --test {count} --clues --out tasks")
        cpu_s(folder, "call demo search query=Helsinki")  # Builds the indexes.
        rows = [(f"`{command}`", cpu_s(folder, command)) for command in commands]
        print_table(f"Evaluation of {count:,} episodes", ("Command", "CPU s"), rows)
        print(f"\nThe page is {Path(folder, 'run-report.html').stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2500)
