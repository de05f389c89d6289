"""Tasks on a snapshot's streets: views of the synthetic ones, and spawns for any."""

import random
from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from replaymap.agent.builtin_tools.street import link_ahead, panorama_query, view_query
from replaymap.agent.geocoding import town_of
from replaymap.agent.task import Task
from replaymap.core.imagery import Panorama
from replaymap.core.queries import Reverse
from replaymap.geo.gazetteer import nearest_town
from replaymap.models.chat import Image
from replaymap.simulate.simulator import Simulator
from replaymap.simulate.streets.links import angle_between
from replaymap.simulate.streets.views import StreetImagery
from replaymap.snapshot.store import Snapshot

_NAVIGABLE_MOVES: Final = 3
_IN_VIEW_DEGREES: Final = 30


def street_views(
    snapshot: Snapshot, panoramas: Iterable[Panorama], seed: int
) -> Iterator[tuple[Task, Image]]:
    """Views that each face a different shop's sign."""
    streets, simulator, seen = StreetImagery(snapshot), Simulator(snapshot), set()
    for panorama in panoramas:
        signs = streets.signs(panorama)
        shop = next((sign for sign in signs if not (sign.is_street or sign.text in seen)), None)
        if shop is None:
            continue
        heading = shop.heading + random.Random(f"{seed} {panorama.key}").uniform(-15, 15)
        if picture := streets.answer(view_query(panorama.key, heading % 360)).picture:
            seen.add(shop.text)
            in_view = (s for s in signs if angle_between(heading, s.heading) < _IN_VIEW_DEGREES)
            roads = [sign.text for sign in in_view if sign.is_street]
            extra = {"name": shop.text, "sign": ", ".join((shop.text, *roads[:1]))}
            yield _labelled(simulator, panorama, extra), Image.of_bytes(picture.content)


def spawns(
    snapshot: Snapshot, panoramas: Iterable[Panorama], seed: int
) -> Iterator[tuple[Task, None]]:
    """Starts from which a few moves straight ahead all have a view."""
    streets, simulator = StreetImagery(snapshot), Simulator(snapshot)
    for row in panoramas:
        panorama = streets.answer(panorama_query(row.key)).panoramas[0]
        headings = [float(round(link.heading) % 360) for link in panorama.links]
        random.Random(f"{seed} {panorama.key}").shuffle(headings)
        heading = next((way for way in headings if _is_navigable(streets, panorama, way)), None)
        if heading is not None:
            signs = streets.signs(panorama)
            task = _labelled(simulator, panorama, {"sign": signs[0].text} if signs else {})
            yield replace(task, panorama=panorama.key, heading=heading), None


def _is_navigable(streets: StreetImagery, start: Panorama, heading: float) -> bool:
    route = [start]
    for _ in range(_NAVIGABLE_MOVES):
        link = link_ahead(route[-1], heading)
        if not (link and (ahead := streets.answer(panorama_query(link.panorama)).panoramas)):
            return False
        route += ahead
    # The smallest image tells as well as any whether there is one.
    thumbnails = (replace(view_query(spot.key, heading), width=8, height=8) for spot in route)
    return all(streets.answer(thumbnail).picture for thumbnail in thumbnails)


def _labelled(simulator: Simulator, panorama: Panorama, extra: dict[str, str]) -> Task:
    town = nearest_town(panorama.point)
    here = simulator.answer(Reverse(panorama.point)).places
    return Task(
        id=panorama.key,
        point=panorama.point,
        city=next(filter(None, map(town_of, here)), town.name),
        state=town.state,
        country=town.country.name,
        extra=extra | {"imagery": panorama.origin},
    )
