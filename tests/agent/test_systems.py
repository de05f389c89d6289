"""Each paper's tools, limits and layouts, as a model meets them."""

import itertools
import json

import PIL.ImageStat
import pytest
from msgspec.structs import replace

from replaymap.agent.episode import Stop
from replaymap.agent.policy_loader import open_policy
from replaymap.agent.rollout import Rollout, play
from replaymap.agent.syntax import Hermes
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Page, Place
from replaymap.errors import InputError
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Point
from replaymap.geo.tiles import Tile
from replaymap.images import to_png
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit

SHOP = Point(39.9612, 116.3521)
RED, BLUE = (254, 0, 0), (0, 0, 254)


def use(rollout, name, **arguments):
    return rollout.use(ToolCall(name, arguments))


def act(rollout, action, city="Helsinki", saw=""):
    reply = {"observations": saw, "guess": {"city": city, "country": "Finland"}, "action": action}
    rollout.step(json.dumps(reply))
    return rollout.turns[-1].observation


@pytest.fixture(scope="module")
def beijing(tmp_path_factory):
    path = tmp_path_factory.mktemp("beijing") / "snap"
    address = {"road": "杏坛路", "house_number": "8", "city": "北京市"}
    rows = [
        Place("osm", "N1", "金莲面包房", SHOP.lat, SHOP.lon, "shop=bakery", address=address),
        *(Place("osm", f"N{n}", f"Noodles {n}", 39.9, 116 + n / 100) for n in range(2, 40)),
        Page("osm", "page", "https://example.org/", "Lotus", "lotus " * 500, "2020"),
    ]
    commit(path, rows)
    return ReplayBackend(path)


@pytest.fixture
def in_beijing(beijing):
    return lambda name: Rollout(load_system(name), Task(id="1", clue="a"), beijing)


@pytest.mark.parametrize("datum", Datum)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("minimal", {}),
        ("minimal", {"datum": "gcj02"}),
        ("thinking-with-map", {}),
        ("thinking-with-map", {"tools": ["amap_input_tips", "amap_poi_detail"]}),
        ("thinking-with-map", {"tools": ["google_map_search"]}),
        ("thinking-with-map-google", {}),
        ("thinking-with-map-google", {"tools": ["amap_keyword_search", "amap_poi_detail"]}),
    ],
)
def test_copying_the_tools_coordinates_is_right_in_china(beijing, name, options, datum):
    system = load_system(name, options)
    task = Task(id="1", clue="金莲面包房", point=convert(SHOP, Datum.WGS84, datum), datum=datum)
    (episode,) = play([Rollout(system, task, beijing)], open_policy("baseline", system))
    assert episode.reward == 1.0
    assert episode.guess.point.distance_m(SHOP) < 10
    assert f"{convert(SHOP, Datum.WGS84, system.datum).lon:.4f}"[:-1] in episode.reply


def test_amap_layouts(in_beijing):
    rollout = in_beijing("thinking-with-map")
    listed = '"id: RMOSMN1\n name: 金莲面包房\n address: 杏坛路8\n typecode: 050800'
    assert use(rollout, "amap_keyword_search", keywords="金莲面包房").text == f'{listed}"'
    assert use(rollout, "amap_input_tips", query="金莲").text == f'{listed}\n city: []"'
    details = use(rollout, "amap_poi_detail", id="RMOSMN1").text.strip('"').split("\n\n")
    assert [line.partition(":")[0] for line in details] == [
        "id", "name", "location", "address", "business_area", "cityname", "type", "alias",
    ]  # fmt: skip
    assert details[2].startswith("location: 116.358")
    assert use(rollout, "amap_poi_detail", query="B0").text == '"Api call failed for query: B0"'
    long = use(rollout, "amap_keyword_search", query="Noodles").text
    assert long[1024:] == "...(truncated)"


def test_google_layouts(in_beijing):
    rollout = in_beijing("thinking-with-map-google")
    assert use(rollout, "google_map_search", query="金莲面包房").text.startswith(
        '"```\n[1] 金莲面包房\nAddress: '
    )
    assert "\nlatitude: 39.9612\nlongitude: 116.3521\nType: Bakery\nDescription: \n```" in (
        use(rollout, "google_map_search", query="金莲面包房").text
    )
    found = use(rollout, "google_search", query="lotus").text
    assert found.startswith('"```\n[1]\\"Lotus\nlotus lotus')
    assert found.endswith('\\"2020\n```"')


@pytest.mark.parametrize(
    ("name", "tool", "layer"),
    [
        ("thinking-with-map", "amap_static_map", "road"),
        ("thinking-with-map", "amap_satellite_map", "satellite"),
        ("thinking-with-map-google", "google_static_map", "road"),
    ],
)
def test_amap_s_recorded_tiles_are_centred_on_the_models_position(tmp_path, name, tool, layer):
    provider, rows = provider_named("amap-tiles"), []
    middle = Tile.at(convert(SHOP, Datum.WGS84, Datum.GCJ02), 18)
    for x, y in itertools.product(
        range(middle.x - 1, middle.x + 2), range(middle.y - 1, middle.y + 2)
    ):
        pixels = PIL.Image.effect_noise((256, 256), 40).convert("RGB")
        if (x, y) == (middle.x, middle.y):
            pixels.paste("red", (124, 124, 132, 132))
        url = provider.url_for(provider.templates[layer].format(zoom=18, x=x, y=y))
        rows += rows_of(provider.exchange(Request(url), Reply(200, {}, to_png(pixels)), None))
    commit(tmp_path / "snap", rows)
    rollout = Rollout(load_system(name), Task(id="1", clue="a"), ReplayBackend(tmp_path / "snap"))
    spot = convert(middle.centre, Datum.GCJ02, rollout.system.datum)
    (picture,) = use(rollout, tool, latitude=spot.lat, longitude=spot.lon).images
    assert picture.pixels().getpixel((250, 250)) == pytest.approx(RED, abs=30)


@pytest.mark.slow
def test_a_map_takes_any_spelling_of_a_number(start):
    rollout = start("thinking-with-map")
    (picture,) = use(rollout, "amap_static_map", latitude="60.168", longitude=24.942).images
    assert picture.pixels().size == (500, 500)
    for latitude, longitude in ((60, 25), (0.0, 0)):
        seen = use(rollout, "amap_static_map", latitude=latitude, longitude=longitude)
        assert seen.receipts
        assert not seen.error


@pytest.mark.parametrize(
    ("system", "box", "size", "colour"),
    [
        # Thousandths of the photo as shown, at 2000 by 1000.
        ("thinking-with-map", [0, 0, 500, 500], (1000, 500), RED),
        ("thinking-with-map", [999, 999, 1000, 1000], (28, 28), BLUE),
        # Pixels of the photo as shown, at 2048 by 1024, cut from the original.
        ("geovista", [0, 0, 1024, 512], (1988, 1008), RED),
        ("geovista", [1030, 520, 1040, 530], (280, 280), BLUE),
    ],
)
def test_zoom(start, system, box, size, colour):
    (crop,) = use(start(system), "image_zoom_in_tool", bbox_2d=box, label="a").images
    assert crop.pixels().size == size
    assert PIL.ImageStat.Stat(crop.pixels()).mean == pytest.approx(colour, abs=3)


@pytest.mark.parametrize("box", [[5, 5, 5, 9], [0, 0, 2000, 1], [1, 2, 3], [3000, 0, 3100, 90]])
def test_zoom_refuses_a_box_with_nothing_to_see(start, box):
    assert use(start("geovista"), "image_zoom_in_tool", bbox_2d=box).error


def test_geovista_allows_two_searches_that_work(in_beijing):
    rollout = in_beijing("geovista")
    seen = [use(rollout, "search_web", query=query) for query in ("zzz", *["lotus"] * 3)]
    assert [each.error for each in seen] == [True, False, False, True]
    (result,) = json.loads(seen[1].text.partition("\n")[2])["result"]
    assert result.keys() == {"href", "body"}
    assert len(result["body"]) <= 2000


@pytest.mark.parametrize(("tools", "nudged"), [(["search_web"], True), ([], False)])
def test_geovista_nudges_then_demands_an_answer(start, tools, nudged):
    rollout = start("geovista", tools=["image_zoom_in_tool", *tools])
    zoom = Hermes().write(ToolCall("image_zoom_in_tool", {"bbox_2d": [0, 0, 50, 50]}))
    texts = [rollout.step(zoom)[0].text for _ in range(5)]
    assert ["web search" in text for text in texts] == [False, False, False, nudged, False]
    assert "last turn" in texts[4]
    rollout.step("<think>Paris?</think><answer>赫尔辛基, 芬兰</answer>")
    assert rollout.episode.reward == 4.0


def test_geoagent_actions(start, spawn):
    rollout = start("geoagent", spawn)
    first = rollout.messages[-1].images
    moved = act(rollout, "MOVE_FORWARD")
    assert moved.images not in ((), first)
    assert rollout.messages[-1].images == moved.images
    told = [act(rollout, a).text for a in ("ROTATE:370", "rotate_left", "ROTATE_BEHIND", "LOOK_UP")]
    assert [text.split()[2] for text in told] == ["10°", "280°", "100°", "100°"]
    assert "tilted 20°" in told[-1]
    assert act(rollout, "RETURN").images == first
    act(rollout, "GUESS")
    assert (rollout.episode.stop, rollout.episode.guess.city) == (Stop.ANSWERED, "Helsinki")


def test_geoagent_remembers_five_steps_of_eight_and_guesses_at_each(start, spawn):
    rollout = start("geoagent", spawn)
    for step in range(1, 9):
        act(
            rollout,
            "FLY" if step == 6 else "ROTATE_RIGHT",
            ["Espoo", "Turku"][step % 2],
            f"#{step}",
        )
    episode = rollout.episode
    last = list(episode.conversations())[7]
    assert [f"#{step}" in last[1].text for step in range(1, 8)] == [False] * 2 + [True] * 5
    assert [turn.guess.city for turn in episode.turns] == ["Turku", "Espoo"] * 4
    assert (episode.stop, episode.guess.city) == (Stop.TURN_LIMIT, "Espoo")
    assert spawn.panorama not in last[1].text


@pytest.mark.parametrize(("views", "size"), [(4, (1024, 1024)), (8, (2048, 1024))])
def test_static_conditions_show_one_picture_once(start, spawn, views, size):
    rollout = start(f"geoagent-{views}-view", spawn)
    assert [image.pixels().size for image in rollout.messages[-1].images] == [size]
    assert rollout.system.needs == {"streets"}
    act(rollout, "MOVE_FORWARD")
    assert (rollout.episode.stop, rollout.episode.blocked_moves) == (Stop.ANSWERED, 0)
    assert len(rollout.episode.receipts) > 4


def test_a_random_walk_ignores_the_model_and_repeats(start, spawn):
    def walk(action):
        rollout = start("geoagent-random-walk", spawn)
        while not rollout.done:
            act(rollout, action)
        return [turn.call.name for turn in rollout.turns]

    assert walk("GUESS") == walk("LOOK_UP")
    assert len(set(walk("GUESS"))) > 2


def test_unlimited_reflects_at_the_sixth_step_and_forgets_nothing(start, spawn):
    rollout, prompts = start("geoagent-unlimited", spawn), []
    for step in range(1, 11):
        prompts.append(rollout.messages[-1].text)
        act(rollout, "ROTATE_LEFT", saw=f"#{step}.")
    assert [step for step, text in enumerate(prompts, 1) if "Reflect" in text] == [6]
    assert "#1." in prompts[-1]


def test_moves_that_lack_a_recording_are_counted(tmp_path, start, spawn):
    view = start("geoagent", spawn).messages[-1].images[0].content
    links = (Link("google:unseen", 0.0), Link("google:absent", 90.0))
    rows = [
        Panorama("google", "here", lat=1.0, lon=1.0, links=links),
        Panorama("google", "unseen", lat=1.0001, lon=1.0),
        Picture.of_street("google:here", view, heading=0),
    ]
    commit(tmp_path / "snap", rows)
    backend, task = ReplayBackend(tmp_path / "snap"), Task(id="1", panorama="google:here")
    rollout = Rollout(load_system("geoagent"), task, backend)
    route = ["MOVE_FORWARD", "ROTATE_RIGHT"] * 2 + ["MOVE_FORWARD"]
    assert [act(rollout, action).blocked for action in route] == [True, False, True, False, False]
    act(rollout, "GUESS")
    assert rollout.episode.blocked_moves == 2
    with pytest.raises(InputError, match="no view from"):
        Rollout(rollout.system, replace(task, panorama="google:unseen"), backend)


def test_a_file_changes_prompts_and_tools(tmp_path, start):
    (path := tmp_path / "mine.toml").write_text(
        'base = "geovista"\nquestion = "Où {x}? {image}!"\ntools = ["image_zoom_in_tool"]\n'
        "[sampling]\ntemperature = 0"
    )
    rollout = start(str(path), max_turns=2)
    system = rollout.system
    assert (system.name, system.tools, system.max_turns) == ("mine", ("crop_and_zoom",), 2)
    assert (system.sampling.temperature, system.sampling.max_tokens) == (0, 2048)
    assert rollout.messages[1].parts[0::2] == ("Où {x}? ", "!")
    assert "search_web" not in rollout.messages[0].text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_turns = 2", "needs a `base`"),
        ("base = ", "not TOML"),
        ('base = "minimal"\nturns = 2', "unknown field `turns`"),
        ('base = "minimal"\nmax_turns = 0', "must be positive"),
        ('base = "minimal"\ntools = ["teleport"]', "no tool is called 'teleport'"),
        ('base = "minimal"\ntools = ["search", "search"]', "one name"),
        ('base = "minimal"\ntools = ["LOOK_UP"]', 'opening = "street"'),
        ('base = "minimal"\nreward = "points"', "no reward is called"),
    ],
)
def test_a_bad_system_is_refused(tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_system(str(path))
