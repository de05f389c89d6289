"""CPU time of every command, start-up included, on a small and a large synthetic input.

python -m benchmarks.commands [COMMAND...]

`nominatim` is PostgreSQL's work, and benchmarks.geocoding times it. benchmarks.grpo times training.
"""

import compileall
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import replaymap
from benchmarks import recordings
from benchmarks.measure import print_table
from benchmarks.servers import replaymap_server


class Size(NamedTuple):
    rows: int
    """Recordings, places and predictions."""
    tasks: int
    """Tasks, and requests that go live."""


SIZES = Size(1_000, 20), Size(100_000, 2_000)
REPLAYMAP = sys.executable, "-m", "replaymap"
LIVE = "--upstream nominatim={live}/nominatim"

# Each command, and the name of what it writes if another reads that.
COMMANDS = {
    "--help": "",
    "demo": "",
    "import recorded traffic.har --licence CC0": "recorded",
    "import places places.csv --licence CC0": "places",
    "export recorded cassette.yaml": "",
    "export places places.parquet": "",
    "export places shared": "",
    f"record new --requests urls.txt {LIVE}": "",
    "call places search query=1": "",  # The first search builds the indexes.
    "call places search query=2": "",
    "serve places": "",
    "mcp places": "",
    "run recorded -- python -c pass": "",
    "tasks demo --make towns --test {tasks} --clues --out tasks": "tasks",
    "tasks tasks/test.jsonl": "",
    "eval demo --tasks tasks/test.jsonl --system minimal --policy baseline --out run1": "run1",
    "score predictions.jsonl": "",
    "score run1 --protocol thinking-with-map": "",
    "reproduce run1": "",
    "reproduce run1 --snapshot demo": "",
    "coverage demo --tasks tasks/test.jsonl": "",
    "view run1": "",
    "view places": "",
    f"drift recorded --sample {{tasks}} {LIVE}": "",
    "diff places edited": "",
    f"fidelity places --requests urls.txt {LIVE}": "",
    "train train/cpu.toml --set snapshot=demo --estimate 1": "",
    "info recorded": "",
    "log recorded": "",
    "tag recorded v1": "",
    "verify recorded": "",
    "sql recorded 'select count(*) from places'": "",
}
MAKERS = {made: command for command, made in COMMANDS.items() if made}
MAKERS["edited"] = "import edited edited.csv --origin places --licence CC0"
SIZELESS = ("--help", "demo", "train")


def traffic(size: Size) -> Iterator[str]:
    entries = [
        {
            "request": {"method": "GET", "url": url},
            "response": {"status": 200, "content": {"text": reply.body.decode()}},
        }
        for url, reply in recordings.recordings(range(size.rows))
    ]
    yield json.dumps({"log": {"entries": entries}})


def places(size: Size, new_every: int = 0) -> Iterator[str]:
    yield "id,name,lat,lon,category"
    draw = random.Random(0)
    for number in range(size.rows):
        name = "New shop" if new_every and number % new_every == 0 else "Shop"
        yield f"{number},{name} {number},{draw.uniform(45, 50)},{draw.uniform(5, 15)},shop=books"


def predictions(size: Size) -> Iterator[str]:
    """As Thinking with Map's code writes them."""
    draw = random.Random(0)
    for number in range(size.rows):
        lat, lon, names = (
            draw.uniform(-60, 70),
            draw.uniform(-170, 170),
            {"city": "", "country": ""},
        )
        guess = {"lat": lat + draw.gauss(0, 1), "lon": lon + draw.gauss(0, 1)} | names
        reply = f"{'The signs and the plants suggest this. ' * 20}\n{json.dumps(guess)}"
        truth = {"lat": lat, "lon": lon} | names
        yield json.dumps({"index": number, "ground_truth": truth, "solution_str": reply})


FILES = {
    "traffic.har": traffic,
    "places.csv": places,
    "edited.csv": lambda size: places(size, new_every=100),
    "predictions.jsonl": predictions,
    "urls.txt": lambda size: map(recordings.url, range(size.tasks)),
}


def cpu_s(command: str, size: Size, folder: Path) -> float:
    """Makes whatever the command reads and the folder lacks, then times it."""
    words = shlex.split(command)
    for name in (word.partition("/")[0] for word in words[1:] + ["recorded"] * (LIVE in command)):
        if name in FILES and not (folder / name).exists():
            (folder / name).write_text("\n".join(FILES[name](size)), encoding="utf-8")
        elif MAKERS.get(name, command) != command and not (folder / name).exists():
            cpu_s(MAKERS[name], size, folder)
    if words[0] == "serve":
        with replaymap_server(folder / words[1]) as server:
            return server.cpu_s()
    if LIVE in command:
        with replaymap_server(folder / "recorded", "--strict") as live:
            return process_cpu_s(command.format(live=live.url, tasks=size.tasks), folder)
    return process_cpu_s(command.format(tasks=size.tasks), folder)


def process_cpu_s(command: str, folder: Path) -> float:
    return timed([*REPLAYMAP, *shlex.split(command)], folder)[0]


def timed(arguments: Sequence[str | Path], folder: Path) -> tuple[float, str]:
    """A program's CPU time, its children's included, and its output."""
    before = os.times()
    done = subprocess.run(arguments, cwd=folder, input="", capture_output=True, text=True)
    assert done.returncode == 0, f"{arguments}: {done.stderr}"
    return sum(os.times()[2:4]) - sum(before[2:4]), done.stdout


def compile_package() -> None:
    """As an installer does. Otherwise each start could pay for it."""
    compileall.compile_dir(Path(replaymap.__file__).parent, quiet=1)


def main(names: list[str], scratch: Path) -> None:
    compile_package()
    os.environ["REPLAYMAP_CACHE"] = str(scratch / "cache")
    process_cpu_s("mcp demo", scratch)  # Builds the embedded snapshot's indexes.
    for size in SIZES:
        shutil.copytree(Path(__file__).parents[1] / "train", scratch / str(size.rows) / "train")

    def row(command: str) -> list[str | float]:
        shown = command.removesuffix(f" {LIVE}").format(tasks="N")
        cells: list[str | float] = [f"`{shown}`", "", ""]
        for column, size in enumerate(SIZES[: 1 if command.startswith(SIZELESS) else 2], 1):
            cells[column] = cpu_s(command, size, scratch / str(size.rows))
        return cells

    chosen = [command for command in COMMANDS if not names or command.split()[0] in names]
    sizes = (f"{size.rows:,} rows or {size.tasks:,} tasks" for size in SIZES)
    print_table("Every command, in seconds of CPU", ("Command", *sizes), map(row, chosen))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1:], Path(temporary))
