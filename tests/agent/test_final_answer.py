"""What counts as an episode's answer, for its reward and for its score alike."""

import pytest
from msgspec.structs import replace

from replaymap.agent.episode import Stop
from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.rewards import LADDER_M
from replaymap.agent.syntax import Hermes
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.score import score
from replaymap.geo.point import Point
from replaymap.models.chat import join_reasoning
from replaymap.scoring.grading import grade_all
from replaymap.scoring.protocols import PROTOCOLS, Prediction

SHOP = Task(id="1", clue="A sign", point=Point(60.1679067, 24.9357176))
RIGHT = '{"lat": 60.1682, "lon": 24.9421, "city": "Helsinki", "country": "Finland"}'
WRONG = '{"lat": 48.85, "lon": 2.35, "city": "Paris", "country": "France"}'
ZOOM = Hermes().write(ToolCall("image_zoom_in_tool", {"bbox_2d": [0, 0, 50, 50]}))


def run(system, reply, out, protocol="fair"):
    plan = Plan([SHOP], load_system(system, {"tools": []}), protocol)
    return evaluate("demo", plan, ScriptedPolicy("script", lambda prompt: reply), out)


@pytest.mark.parametrize("system", ["minimal", "thinking-with-map"])
@pytest.mark.parametrize("form", ["<answer>{}</answer>", "answer: {}"])
def test_a_name_given_for_coordinates_resolves_to_its_town(system, form, tmp_path):
    found = run(system, form.format("Birdlife, Annankatu, Helsinki"), tmp_path)
    assert found.resolved == {"city": 1}
    error_m = 1000 * found.metrics["median_km"]
    assert 100 < error_m < 2000
    assert found.conduct.reward == next(pay for m, pay in LADDER_M.items() if error_m < m)
    assert score(tmp_path, "geoagent", snapshot="demo").resolved == {"city": 1}


def test_a_name_that_was_asked_for_resolves_to_its_address(tmp_path):
    found = run("geovista", "<answer>Birdlife, Annankatu, Helsinki</answer>", tmp_path)
    assert found.resolved == {"address": 1}


@pytest.mark.parametrize(("protocol", "share"), [("fair", 1), ("thinking-with-map", 0)])
def test_reward_and_score_agree_about_a_trailing_comma(protocol, share, tmp_path):
    found = run("thinking-with-map", RIGHT.replace("}", ",}"), tmp_path, protocol)
    assert (found.conduct.reward, found.accuracy["500m"]) == (share, 100 * share)


@pytest.mark.parametrize(
    "thinking",
    ["<think>{}</think>", "{}</think>", "<thinking>{}</thinking>", "◁think▷{}◁/think▷"],
)
@pytest.mark.parametrize(
    ("system", "draft", "final"),
    [
        ("thinking-with-map", WRONG, RIGHT),
        ("thinking-with-map", ZOOM, RIGHT),
        ("minimal", "\nsearch: Paris\n", "answer: 60.1682, 24.9421"),
        ("geoagent-4-view", WRONG, RIGHT),
        ("geovista", "<answer>Helsinki</answer>", ""),
    ],
)
def test_a_draft_is_neither_answer_nor_call(start, spawn, thinking, system, draft, final):
    rollout = start(system, replace(spawn, clue="A sign", point=SHOP.point))
    rollout.step(thinking.format(draft) + final)
    assert rollout.episode.stop == (Stop.ANSWERED if final else Stop.NO_ANSWER)
    assert (rollout.episode.reward >= 0.8) == bool(final)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("reply", "truncated"),
    [(f"<think>{RIGHT} <answer>Helsinki</answer>", False), (f"{RIGHT} la la la", True)],
)
def test_an_unfinished_reply_earns_and_scores_nothing(start, protocol, reply, truncated):
    rollout = start("thinking-with-map")
    rollout.step(reply, truncated=truncated)
    episode = rollout.episode
    assert (episode.stop, episode.reward) == (Stop.TOKEN_LIMIT if truncated else Stop.NO_ANSWER, 0)
    (grade,) = grade_all([Prediction.of_episode(SHOP, episode)], PROTOCOLS[protocol]).answers
    assert (grade.guess, grade.dropped) == (None, False)


def test_a_server_s_reasoning_does_not_use_up_geovista_s_4000_characters(tmp_path):
    reply = join_reasoning("Hm. " * 2000, "<answer>Helsinki</answer>")
    assert run("geovista", reply, tmp_path, "geovista").metrics["3km"] == 100


def test_the_prompt_s_own_example_is_no_answer(start):
    rollout = start("minimal")
    rollout.step("answer: LAT, LON")
    assert rollout.episode.guess is None


def test_a_reminder_is_inside_the_tool_s_response(start):
    rollout = start("geovista")
    texts = [rollout.step(ZOOM)[0].text for _ in range(5)]
    assert "last turn" in texts[-1]
    assert all(text.endswith("</tool_response>") for text in texts)
