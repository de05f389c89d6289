import json

import pytest
import torch
import transformers

from replaymap.agent.systems import load_system
from replaymap.errors import InputError, SnapshotError
from replaymap.integrations.trl import answer_reward, trainer_arguments
from tests.integrations.tiny_vl import processor_of, write_model
from tests.support.examples import GUIDES, blocks

SYSTEM = "thinking-with-map-google"
POSITION = {"latitude": 60.1701, "longitude": 24.9441}


def answer(lat, lon):
    return json.dumps({"lat": lat, "lon": lon, "city": "Helsinki", "country": "Finland"})


def started(system, task):
    arguments = trainer_arguments("demo", system, [task])
    environment = arguments["environment_factory"]()
    environment.reset(**arguments["train_dataset"][0])
    return environment, arguments["train_dataset"][0]


def test_the_guide_trains_on_a_picture_from_a_tool(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli(*blocks(GUIDES / "trl.md", "sh")[0].split()[1:]).status == 0
    processor = processor_of(write_model(tmp_path / "tiny"))
    model = transformers.AutoModelForImageTextToText.from_pretrained(tmp_path / "tiny")
    before = model.model.visual.patch_embed.proj.weight.clone()
    call = json.dumps({"name": "google_static_map", "arguments": POSITION})

    def generate(input_ids, **_):
        """Looks at a map. Then both of a pair answer near, but one goes on without end."""
        replies = [
            answer(60.17, 24.94) + ("<|im_end|>" if row % 2 else " and so on" * 3)
            if "The road map around" in processor.decode(ids)
            else f"<tool_call>\n{call}\n</tool_call><|im_end|>"
            for row, ids in enumerate(input_ids)
        ]
        new = processor.tokenizer(replies, padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, new.input_ids], dim=1)

    model.generate, trained_on = generate, []
    model.model.visual.register_forward_pre_hook(
        lambda _, args, given: trained_on.append(len(given["grid_thw"]) * torch.is_grad_enabled()),
        with_kwargs=True,
    )
    small = """activation_checkpointing=False,
        max_steps=2, num_generations=2, per_device_train_batch_size=2,
        use_cpu=True, bf16=False, save_strategy="no", logging_steps=1, report_to=[]"""
    (code,) = blocks(GUIDES / "trl.md", "python")
    code = code.replace('"Qwen/Qwen3-VL-2B-Instruct"', "model, processing_class=processor")
    names = {"model": model, "processor": processor}
    exec(code.replace("max_steps=100", small), names)

    steps = names["trainer"].state.log_history[:2]
    assert [step["tools/call_frequency"] for step in steps] == [1, 1]
    assert [step["tools/failure_frequency"] for step in steps] == [0, 0]
    assert all(0.4 <= round(step["reward"], 3) <= 0.5 for step in steps)
    assert [count for count in trained_on if count] == [4, 4]  # Two photos and two maps.
    assert not torch.equal(before, model.model.visual.patch_embed.proj.weight)


def test_tools_have_the_systems_schemas_and_the_prompt_leaves_them_out(shop):
    environment, row = started(SYSTEM, shop)
    toolset = load_system(SYSTEM).toolset
    public = {name for name in dir(environment) if not name.startswith("_")}
    assert public == {"reset", *(tool.name for tool in toolset)}
    for tool in toolset:
        schema = transformers.utils.get_json_schema(getattr(environment, tool.name))["function"]
        assert schema["description"] == tool.description
        assert schema["parameters"]["required"] == tool.schema["required"]
        assert list(schema["parameters"]["properties"]) == list(tool.schema["properties"])
    assert "<tools>" not in str(row["prompt"])


def test_limits_hold_within_an_episode_and_reset_clears_them(shop):
    environment, row = started("geovista", shop)
    replies = [environment.search_web(query="Ateneum") for _ in range(3)]
    assert ["used up" in reply for reply in replies] == [False, False, True]
    environment.reset(**row)
    assert environment.search_web(query="Ateneum") == replies[0]


def test_only_a_final_answer_is_rewarded(shop):
    environment, _ = started(SYSTEM, shop)
    right = {"role": "assistant", "content": answer(shop.point.lat, shop.point.lon)}
    ends = [right, right | {"tool_calls": [{}]}, right | {"role": "tool"}, {"role": "assistant"}]
    assert answer_reward([[end] for end in ends], [environment] * 4) == [1, 0, 0, 0]


def test_a_damaged_snapshot_stops_training(shop, monkeypatch):
    def send(*_):
        raise SnapshotError("damaged")

    environment, _ = started(SYSTEM, shop)
    monkeypatch.setattr("replaymap.backends.replay.ReplayBackend.send", send)
    with pytest.raises(SnapshotError):
        environment.google_search(query="Ateneum")
    with pytest.raises(SnapshotError):
        answer_reward([[{"role": "assistant", "content": ""}]], [environment])


@pytest.mark.parametrize(
    ("system", "cause"), [("geoagent", "afresh"), ("thinking-with-map", "satellite_map.*toml")]
)
def test_a_system_that_could_not_work_is_refused(shop, system, cause):
    with pytest.raises(InputError, match=cause):
        trainer_arguments("demo", system, [shop])


def test_the_guides_system_file_drops_the_tool_that_has_no_data(shop, tmp_path):
    (path := tmp_path / "no-satellite.toml").write_text(*blocks(GUIDES / "README.md", "toml"))
    environment, _ = started(str(path), shop)
    assert "name: Ateneum" in environment.amap_keyword_search(query="Ateneum")
