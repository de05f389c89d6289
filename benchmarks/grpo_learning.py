"""Whether training learns, and whether what it learns offline holds against a live Nominatim.

python -m benchmarks.grpo_learning [--seeds N ...] [--set KEY=VALUE] [--nominatim URL] [--curve SVG]

Trains train/smolvlm-cpu.toml once for each seed, and evaluates each model on places held out from
training. Run it again to resume.
"""

import argparse
import contextlib
import dataclasses
import itertools
import logging
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

import replaymap
from benchmarks.measure import print_table
from replaymap.agent.policy import ModelPolicy
from replaymap.agent.systems import load_system
from replaymap.backends.live import LiveOptions
from replaymap.backends.local_nominatim import local_nominatim
from replaymap.backends.spec import BackendSpec
from replaymap.datasets.synthetic import make_tasks
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.runs import open_run
from replaymap.models.local import LocalChat
from replaymap.models.network import EmbeddingCache
from replaymap.scoring.metrics import Grades, compare, summarise
from replaymap.training.metrics import read_log
from replaymap.training.plan import make_plan
from replaymap.training.recipe import TaskSet, read_recipe
from replaymap.training.trainer import train

RECIPE = Path(__file__).parents[1] / "train" / "smolvlm-cpu.toml"
HELSINKI = Path(replaymap.__file__).parent / "data" / "helsinki.osm.pbf"
TOWNS, SHOPS = 200, 200
COLUMNS = ("Acc@500m, own coordinates", "With place names geocoded")
COLOURS = ("#14459b", "#c2570c", "#15803d")


def readings(grades: Grades) -> tuple[Grades, Grades]:
    """First without the scorer's geocoder, which gives a model that only names a town the map."""
    own = [
        replace(grade, distance_m=None) if grade.guess and grade.guess.resolved else grade
        for grade in grades.answers
    ]
    return dataclasses.replace(grades, answers=own), grades


def accuracy(grades: Grades) -> list[str]:
    return [
        "{:.1f} ({:.1f} to {:.1f})".format(scores.accuracy["500m"], *scores.intervals["500m"])
        for scores in map(summarise, readings(grades))
    ]


def difference(grades: Grades, other: Grades) -> list[str]:
    found = (each.differences["500m"] for each in map(compare, readings(grades), readings(other)))
    return ["{:+.1f} ({:+.1f} to {:+.1f})".format(d.difference, *d.interval) for d in found]


def curve_svg(rewards: dict[int, list[float]]) -> str:
    """Each step's mean reward, as a line for each seed."""
    steps = max(map(len, rewards.values()))

    def x(step: float) -> float:
        return round(50 + 570 * step / steps, 1)

    def y(reward: float) -> float:
        return round(260 - 230 * reward, 1)

    marks = [
        *(
            f'<path d="M50 {y(n / 5)}H620" stroke="#ddd"/>'
            f'<text x="42" y="{y(n / 5) + 4}" text-anchor="end">{n / 5:.1f}</text>'
            for n in range(6)
        ),
        *(
            f'<text x="{x(step)}" y="278" text-anchor="middle">{step}</text>'
            for step in range(0, steps + 1, steps // 20 + 1)
        ),
        '<text x="50" y="18">Mean reward of each step</text>',
        '<text x="335" y="296" text-anchor="middle">GRPO step</text>',
    ]
    for at, (seed, colour) in enumerate(zip(rewards, itertools.cycle(COLOURS))):
        line = " ".join(f"{x(step)},{y(mean)}" for step, mean in enumerate(rewards[seed], 1))
        marks.append(
            f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
            f'<text x="{250 + 60 * at}" y="18" fill="{colour}">Seed {seed}</text>'
        )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 305" width="640" font-size="12" '
        'font-family="sans-serif"><rect width="640" height="305" fill="white"/>\n'
        + "\n".join(marks)
        + "\n</svg>\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1], metavar="N")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--nominatim", metavar="URL", help="one that runs on the Helsinki extract")
    parser.add_argument("--curve", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    logging.getLogger("replaymap").setLevel(logging.INFO)
    logging.getLogger("replaymap").addHandler(logging.StreamHandler())

    recipe = read_recipe(RECIPE, dict(pair.split("=", 1) for pair in arguments.set))
    out, times = Path(recipe.out), []
    # Training leaves the vision tower as it was, so all the models can share what it sees.
    cache, offline, system = EmbeddingCache(), BackendSpec(recipe.snapshot), load_system("minimal")
    towns, shops = (
        make_tasks(replaymap.open(recipe.snapshot), kind, "test", count, out / "images")
        for kind, count in (("namesakes", TOWNS), ("shops", SHOPS))
    )

    @contextlib.contextmanager
    def timed(part: str) -> Iterator[None]:
        starts = time.process_time(), time.perf_counter()
        yield
        times.append((part, time.process_time() - starts[0], time.perf_counter() - starts[1]))

    def run(name: str, model: str | Path, what: Plan, mode: BackendSpec = offline) -> Grades:
        with timed(f"Evaluating {name}"):
            chat = LocalChat(str(model), max_pixels=recipe.max_pixels, embedding_cache=cache)
            evaluate(mode, what, ModelPolicy(chat), out / "eval" / name)
        run = open_run(out / "eval" / name)
        assert not run.lock.tasks_trained_on
        logging.getLogger("replaymap").info("%s: %s", name, accuracy(run.grades)[0])
        return run.grades

    base = run("base", recipe.model, Plan(towns, system))
    rewards, finals = {}, {}
    for seed in arguments.seeds:
        plan = make_plan(replace(recipe, seed=seed, out=str(out / f"seed-{seed}")))
        with timed(f"SFT and GRPO, seed {seed}"):
            finals[seed] = train(plan)
        rewards[seed] = [step["reward"] for step in read_log(plan.out / "grpo")]
        grpo = run(f"grpo-{seed}", finals[seed], Plan(towns, system))
        sft = run(f"sft-{seed}", plan.out / "sft" / "model", Plan(towns, system))
        no_tools = load_system("minimal", {"tools": []})
        blind = run(f"tools-off-{seed}", finals[seed], Plan(towns, no_tools))

        # The control: as many examples, all from the teacher that searches for the whole sign.
        tasks = (TaskSet(synthetic="namesakes", count=len(plan.examples)),)
        control = replace(recipe, seed=seed, sft=replace(recipe.sft, tasks=tasks), grpo=None)
        with timed(f"The control's SFT, seed {seed}"):
            model = train(make_plan(replace(control, out=str(out / f"control-{seed}"))))
        taught = run(f"control-{seed}", model, Plan(towns, system))
        print_table(
            f"{TOWNS} held-out towns, seed {seed}, SFT on {len(plan.examples)} episodes",
            ("Model", *COLUMNS),
            [
                ("Base", *accuracy(base)),
                ("After SFT", *accuracy(sft)),
                ("After GRPO", *accuracy(grpo)),
                ("After GRPO, tools off", *accuracy(blind)),
                ("GRPO minus SFT, paired", *difference(grpo, sft)),
                ("Control: SFT on the better teacher", *accuracy(taught)),
                ("GRPO minus the control, paired", *difference(grpo, taught)),
            ],
        )
    if arguments.curve:
        arguments.curve.write_text(curve_svg(rewards))

    final = finals[arguments.seeds[0]]
    replayed = run("shops-offline", final, Plan(shops, system))
    with contextlib.ExitStack() as stack:
        url = arguments.nominatim or stack.enter_context(local_nominatim(HELSINKI))
        # Recording into a new snapshot sends every request to the live server.
        mode = BackendSpec(str(out / "live"), record=True, live=LiveOptions({"nominatim": url}))
        live = run("shops-live", final, Plan(shops, system), mode)
    print_table(
        f"{SHOPS} shops in Helsinki, with the first seed's model",
        ("Map", *COLUMNS),
        [
            ("Offline", *accuracy(replayed)),
            ("Live Nominatim", *accuracy(live)),
            ("Live minus offline, paired", *difference(live, replayed)),
        ],
    )
    print_table("Time", ("Part", "CPU seconds", "Wall seconds"), times)


if __name__ == "__main__":
    main()
