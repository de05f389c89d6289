"""Synthetic task sets from any snapshot, split by place."""

import contextlib
import hashlib
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Final, Literal

from msgspec.structs import replace

from replaymap.agent.geocoding import town_of
from replaymap.agent.task import Task
from replaymap.agent.task_files import save_tasks
from replaymap.core.imagery import SYNTHETIC
from replaymap.datasets import signs
from replaymap.datasets.street_tasks import spawns, street_views
from replaymap.errors import InputError
from replaymap.files import write_whole
from replaymap.geo.point import EARTH_RADIUS_M, Box, Point
from replaymap.models.chat import Image
from replaymap.snapshot.store import Snapshot
from replaymap.text.folding import fold

Split = Literal["train", "test", "all"]
"""`all` draws from every place, for a set that nothing is trained beside."""

_SIGNS: Final = ("towns", "namesakes", "shops")
KINDS: Final = (*_SIGNS, "streets", "spawns")

_BLOCK_M: Final = 400
_MARGIN_M: Final = 60
"""Further than a sign can be read, so that none is seen from both splits."""

_TaskWithImage = tuple[Task, Image | None]


def write_splits(
    folder: Path, make: Callable[[Split, int], list[Task]], train: int, test: int, unsplit: int
) -> dict[Path, list[Task]]:
    """Writes a file such as `train.jsonl` for each split that has a count, and gives its tasks."""
    counts: dict[Split, int] = {"train": train, "test": test, "all": unsplit}
    paths = {split: folder / f"{split}.jsonl" for split, count in counts.items() if count}
    if taken := next(filter(Path.exists, paths.values()), None):
        raise InputError(f"{taken} exists: choose another folder, or remove it")
    with _undone_on_failure(folder / "images"):
        sets = {path: make(split, counts[split]) for split, path in paths.items()}
    for path, tasks in sets.items():
        save_tasks(tasks, path)
    return sets


@contextlib.contextmanager
def _undone_on_failure(images: Path) -> Iterator[None]:
    """Deletes the images and folders that a failed block made, as no task file names them."""
    before = set(images.glob("*.jpg"))
    new_folders = [folder for folder in (images, *images.parents) if not folder.exists()]
    try:
        yield
    except BaseException:
        for path in set(images.glob("*.jpg")) - before:
            path.unlink()
        for folder in new_folders:
            with contextlib.suppress(OSError):  # It was never made, or holds something else.
                folder.rmdir()
        raise


def make_tasks(
    snapshot: Snapshot,
    kind: str,
    split: Split,
    count: int,
    folder: Path,
    *,
    seed: int = 0,
    clues: bool = False,
) -> list[Task]:
    """Tasks whose images are written to `folder`. With `clues`, they spell out their signs too.

    A place's split depends on nothing but the place, so no seed or count puts it in both.
    """
    if kind not in KINDS:
        raise InputError(f"no kind of synthetic task is called {kind!r}: use {', '.join(KINDS)}")
    candidates: Iterator[_TaskWithImage]
    if kind not in _SIGNS:
        if not len(snapshot.panoramas):
            raise InputError("the snapshot has no panoramas: import some, or --synthetic-streets")
        spots = (row for row in snapshot.panoramas if is_in_split(row.point, split))
        shuffled = sorted(spots, key=lambda row: stable_hash(f"{seed} {row.key}"))
        candidates = (street_views if kind == "streets" else spawns)(snapshot, shuffled, seed)
    else:
        candidates = _sign_tasks(snapshot, kind, split, seed, count)
    tasks = []
    for task, image in itertools.islice(candidates, count):
        task = with_stored_image(task, image, folder) if image else task
        extra = {"kind": kind, "split": split, "imagery": SYNTHETIC} | task.extra
        tasks.append(replace(task, clue=extra.get("sign", "") if clues else "", extra=extra))
    _check_enough(len(tasks), count, kind, split)
    return tasks


def with_stored_image(task: Task, image: Image, folder: Path) -> Task:
    path = folder.resolve() / f"{image.digest[:16]}.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    # Several training ranks may make the same tasks at once.
    write_whole(path, image.content)
    return replace(task, image=str(path), image_sha256=image.digest)


def _check_enough(found: int, wanted: int, kind: str, split: Split) -> None:
    if found < wanted:
        where = "" if split == "all" else f" in the {split} split (--all N draws from every place)"
        raise InputError(f"the snapshot has only {found:,} {kind}{where}")


def split_of(group: str) -> Split:
    """One group of places in five is for testing."""
    return "train" if stable_hash(group) % 5 else "test"


def is_in_split(point: Point, split: Split) -> bool:
    """A point near the edge between two splits is in neither."""
    return split == "all" or _splits_around(point) == {split}


def _splits_around(point: Point) -> set[Split]:
    """Those of the blocks of a worldwide grid that lie within the margin of a point."""
    box, splits = Box.around(point, _MARGIN_M), set()
    block_degrees = math.degrees(_BLOCK_M / EARTH_RADIUS_M)
    for lat, lon in itertools.product((box.south, box.north), (box.west, box.east)):
        row = lat // block_degrees
        column = lon * math.cos(math.radians(row * block_degrees)) // block_degrees
        splits.add(split_of(f"{row:.0f} {column:.0f}"))
    return splits


def stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def _sign_tasks(
    snapshot: Snapshot, kind: str, split: Split, seed: int, count: int
) -> Iterator[_TaskWithImage]:
    found: Iterable[signs.Sign]
    found = (signs.shop_signs if kind == "shops" else signs.town_signs)(snapshot.places)
    if kind == "namesakes":
        found = (sign for sign in found if sign.namesakes)
    # By name, so that a test sign never bears a name that was trained on.
    found = (sign for sign in found if split in ("all", split_of(fold(sign.place.name))))
    shuffled = sorted(found, key=lambda sign: stable_hash(f"{seed} {sign.place.key}"))
    chosen = list(itertools.islice((sign for sign in shuffled if sign.can_be_drawn), count))
    _check_enough(len(chosen), count, kind, split)
    for sign in chosen:
        place = sign.place
        task = Task(
            id=place.key,
            point=place.point,
            city=town_of(place),
            state=place.address.get("state", ""),
            country=place.address.get("country", ""),
            extra={"name": place.name, "sign": sign.text, "namesakes": str(sign.namesakes)},
        )
        yield task, Image.of_pixels(signs.draw_sign(sign, random.Random(f"{seed} {place.key}")))
