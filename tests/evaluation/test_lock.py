from pathlib import Path

import msgspec

from replaymap.agent.systems import load_system
from replaymap.evaluation.runs import open_run


def test_an_older_runs_system_equals_todays_with_the_defaults_of_its_new_fields():
    lock = open_run(Path(__file__).parents[2] / "eval/runs/geovista").lock
    today = msgspec.json.decode(msgspec.json.encode(load_system("geovista")))
    assert lock.system != today == lock.conditions()["system"]
