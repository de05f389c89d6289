import pytest

from replaymap.agent.cold_start import ColdStartTeacher
from replaymap.agent.episode import Stop
from replaymap.agent.rollout import Rollout, play
from replaymap.agent.syntax import Hermes
from replaymap.agent.systems import load_system
from replaymap.agent.task_files import load_tasks
from replaymap.agent.tool import ToolCall
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.models.chat import Completion
from tests.support.scenery import geotagged

ZOOM = Hermes().write(ToolCall("image_zoom_in_tool", {"bbox_2d": [0, 0, 30, 30]}))
SEARCH = Hermes().write(ToolCall("search_web", {"query": "Helsinki"}))
ANSWER = "<answer>Helsinki, Finland</answer>"


class Script:
    name, batch_size, workers = "script", 1, 1

    def __init__(self, replies):
        self.replies, self.notes = list(replies), []

    def complete(self, prompts):
        self.notes += (prompt.messages[-1].parts[-1] for prompt in prompts)
        return [Completion(self.replies.pop(0)) for _ in prompts]


@pytest.fixture
def task(tmp_path):
    geotagged(tmp_path / "a.jpg", Point(60.17, 24.94))
    return load_tasks(tmp_path)[0]


def taught(task, *replies, **options):
    system, model = load_system("geovista", options), Script(replies)
    (episode,) = play([Rollout(system, task, "demo")], ColdStartTeacher(model, system))
    assert model.replies == []
    return episode, model.notes


def test_regions_come_first_then_searches_then_the_answer(task):
    episode, notes = taught(task, ZOOM, ZOOM, "NEXT", SEARCH, ZOOM, ANSWER)
    assert [turn.reply for turn in episode.turns] == [ZOOM, ZOOM, SEARCH, ANSWER]
    assert ["NEXT" in note for note in notes] == [False, True, True, False, True, False]
    assert episode.turns[0].observation.images
    assert episode.turns[2].observation.receipts
    (messages,) = episode.conversations()
    assert messages[:2] == Rollout("geovista", task, "demo").messages
    assert not any("For this turn" in message.text for message in messages)


def test_a_call_in_place_of_the_conclusion_is_not_run(task):
    episode, _ = taught(task, ZOOM, ZOOM, ZOOM, SEARCH, "NEXT", ZOOM)
    assert (episode.stop, episode.turns[-1].observation) == (Stop.TOKEN_LIMIT, None)


def test_a_system_without_the_tools_is_refused():
    with pytest.raises(InputError, match="zoom tool"):
        ColdStartTeacher(Script([]), load_system("minimal"))


@pytest.mark.parametrize(
    ("options", "rewards"),
    [({}, [4, 2, 1, 0]), ({"reward_beta": 3}, [9, 3, 1, 0]), ({"reward": "city"}, [1, 0, 0, 0])],
)
def test_the_reward_s_beta_and_the_flat_reward_are_settings(options, rewards, task):
    places = "Helsinki, Finland", "Porvoo, Finland", "Oulu, Finland", "Lima, Peru"
    rollouts = [Rollout(load_system("geovista", options), task, "demo") for _ in places]
    for rollout, place in zip(rollouts, places, strict=True):
        rollout.step(f"<answer>{place}</answer>")
    assert [rollout.episode.reward for rollout in rollouts] == rewards
