"""Scripted baselines, and the teacher that writes SFT data."""

import json
import random
import re
from typing import Final

from replaymap.agent.answers import Guess
from replaymap.agent.builtin_tools.street import NO_ROAD
from replaymap.agent.prompts import CLUE
from replaymap.agent.syntax import syntax_named
from replaymap.agent.system_spec import System
from replaymap.agent.tool import ToolCall
from replaymap.geo import gazetteer
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Point
from replaymap.models.chat import Prompt

_SEARCHES: Final = (
    "search", "google_map_search", "amap_keyword_search", "amap_input_tips", "search_web",
)  # fmt: skip
_POI_ID: Final = re.compile(r'^"?id: (\S+)', re.M)
_LAT, _LON = (rf"(?P<{name}>-?\d+\.\d+(?:e-\d+)?)" for name in ("lat", "lon"))
_POSITION_LAYOUTS: Final = (
    f"location: {_LON},{_LAT}",
    f"latitude: {_LAT}\nlongitude: {_LON}",
    f"(?m): {_LAT}, {_LON}$",
)


def follow_clue(system: System, prompt: Prompt, given: str = "") -> str:
    """The `baseline`: searches for the task's clue, and answers with the first result.

    It reads only what a model would be shown, and no image. `given` a column of the task as its
    clue, it is the teacher that writes SFT data.
    """
    question, *results = (message.text for message in prompt.messages if message.role == "user")
    clue, latest = given or question.partition(CLUE)[2], "".join(results[-1:])
    if system.syntax == "action":
        return json.dumps({"guess": clue, "action": _next_step(system, latest or question)})
    write = syntax_named(system.syntax).write
    search = next((name for name in _SEARCHES if name in system.tools), None)
    if search and clue and not results:
        return write(ToolCall(search, {"query": clue}))
    if len(results) == 1 and "amap_poi_detail" in system.tools and (poi := _POI_ID.search(latest)):
        return write(ToolCall("amap_poi_detail", {"query": poi[1]}))
    found = next(filter(None, (re.search(layout, latest) for layout in _POSITION_LAYOUTS)), None)
    point = Point(float(found["lat"]), float(found["lon"])) if found else None
    return write_answer(system, Guess(point, place=clue))


def _next_step(system: System, shown: str) -> str:
    """Follows the road, and turns right where it ends."""
    is_stuck = NO_ROAD in shown.rpartition("\nStep ")[2]
    action = "ROTATE_RIGHT" if is_stuck else "MOVE_FORWARD"
    return action if action in system.tools else "GUESS"


def any_town(system: System, prompt: Prompt) -> str:
    """The policy `random`: names any of the world's towns, each as likely as the next."""
    town = random.Random(prompt.seed).choice(gazetteer.towns())
    place = ", ".join(filter(None, (town.name, town.state, town.country.name)))
    point = convert(town.point, Datum.WGS84, system.datum)
    return write_answer(system, Guess(point, town.name, country=town.country.name, place=place))


def write_answer(system: System, guess: Guess) -> str:
    """A final reply in the system's answer format."""
    match system.answer, guess.point:
        case "city-json", _:
            return json.dumps({"guess": guess.place, "action": "GUESS"})
        case "place-name", _ if guess.place:
            return f"<answer>{guess.place}</answer>"
        case "strict-json", Point(lat, lon):
            fields = {"lat": lat, "lon": lon, "city": guess.city, "country": guess.country}
            return json.dumps(fields)
        case "any", Point(lat, lon):
            return f"answer: {lat:.4f}, {lon:.4f}"
    return "I can't tell."
