"""Users' own parts, from modules outside the checkout. Each command gets a process of its own."""

import json
import os
import subprocess
import sys
import textwrap

import httpx
import pytest

import replaymap
from tests.support.examples import CHECKOUT, blocks, run_examples

PAGE = CHECKOUT / "docs" / "extending.md"
ATLAS = blocks(PAGE, "sh")[0].split("'EOF'\n")[1].partition("EOF\n")[0]
MARKER = "open(__file__ + '.imported', 'w').close()\n"
SYSTEM = """base = "minimal"
tools = ["atlas:locate"]
reward = { distance-ladder = 1.0, "atlas:brevity" = 0.5 }
"""
EVAL = "eval demo --tasks tasks.csv --system lab/system.toml --policy atlas:teacher"


def python(folder, *arguments, **variables):
    """-P keeps the folder off the path, as it is for the `replaymap` command."""
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False
    )


def command(folder, line, status=0, **variables):
    done = python(folder, "-m", "replaymap", *line.split(), **variables)
    assert done.returncode == status, done.stderr
    return done


def script(folder, code):
    (folder / "script.py").write_text(textwrap.dedent(code))
    done = python(folder, "script.py")
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_lab(folder):
    (folder / "lab").mkdir()
    (folder / "lab" / "atlas.py").write_text(ATLAS + MARKER)
    (folder / "lab" / "system.toml").write_text(SYSTEM)
    (folder / "tasks.csv").write_text("clue,lat,lon\nAteneum,60.170,24.944\nQqqq,1,1\n")
    return folder


@pytest.fixture
def lab(tmp_path):
    return write_lab(tmp_path)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = write_lab(tmp_path_factory.mktemp("played"))
    command(folder, f"{EVAL} --out run")
    return folder


def test_the_manuals_package_trains_with_its_tool_reward_and_provider(tmp_path):
    run_examples(PAGE, tmp_path)
    assert len((tmp_path / "atlas" / "__init__.py").read_text().splitlines()) < 60
    steps = list(map(json.loads, (tmp_path / "trained/grpo/log.jsonl").read_text().splitlines()))
    for step in steps:
        assert step["reward/atlas:brevity"] < 0 < step["grad_norm"]
        assert step["reward"] == pytest.approx(
            step["reward/distance-ladder"] + 0.5 * step["reward/atlas:brevity"], abs=1e-4
        )
    assert "api.atlas.example" in (tmp_path / "trained/misses.jsonl").read_text()
    info = json.loads((tmp_path / "trained/grpo/model/replaymap.json").read_text())
    lock = replaymap.open_run(tmp_path / "taught").lock
    assert info["settings"]["grpo"]["plugins"] == lock.plugins | lock.providers
    (tmp_path / "atlas" / "__init__.py").write_text(ATLAS.replace("/ 100", "/ 10"))
    assert "plugins.atlas:" in command(tmp_path, "train recipe.toml", 2).stderr


def test_a_run_names_each_part_and_rewards_episodes_without_an_answer(played):
    run = replaymap.open_run(played / "run")
    lock = run.lock
    assert [*lock.plugins, *lock.providers, *lock.policy] == [
        f"atlas:{name}" for name in ("brevity", "locate", "Atlas", "teacher")
    ]
    right, lost = run.transcripts
    assert (right.rewards["distance-ladder"], lost.guess) == (1, None)
    assert lost.reward == 0.5 * lost.rewards["atlas:brevity"] < 0
    assert right.receipts[0].source == "simulated"


def test_a_strangers_run_imports_nothing_until_the_user_names_its_module(played):
    marker = played / "lab" / "atlas.py.imported"
    marker.unlink()
    like = "eval demo --like ../run --policy random --out like"
    printed = script(
        played / "lab",
        f"""
        import sys, replaymap
        from replaymap.cli.main import main
        sys.path.insert(0, ".")
        assert len(list(replaymap.open_run("../run").episodes())) == 2
        for line in (
            "reproduce ../run", "score ../run", "score ../run --protocol geovista --against ../run",
            "view ../run --snapshot demo", "reproduce ../run --snapshot demo", {like!r},
        ):
            try:
                main(line.split())
            except SystemExit as stopped:
                print("status", stopped.code)
        """,
    )
    assert [line[-1] for line in printed.splitlines() if "status" in line] == list("000022")
    assert not marker.exists()
    assert "add --plugin atlas:locate" in command(played / "lab", like, 2).stderr
    command(played / "lab", f"{like} --plugin atlas")
    assert marker.exists()
    again = command(played / "lab", "reproduce ../run --snapshot demo --plugin atlas --json")
    assert json.loads(again.stdout)["calls"] == 2


def test_after_an_edit_a_run_is_neither_resumed_nor_matched(played, lab):
    (lab / "lab" / "atlas.py").write_text(ATLAS.replace("/ 100", "/ 10"))
    assert "plugins.atlas:brevity" in command(lab, f"{EVAL} --out {played}/run", 2).stderr
    like = f"eval demo --like {played}/run --plugin atlas --policy random --out like"
    assert "source of atlas:" in command(lab / "lab", like, 2).stderr


def test_spawned_workers_load_the_parts_for_themselves(played, lab):
    script(
        lab,
        """
        import multiprocessing, pytest, replaymap
        from concurrent.futures import ProcessPoolExecutor
        if __name__ == "__main__":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(int).result()  # It starts before the module's folder is known.
                plan = replaymap.Plan(
                    replaymap.load_tasks("tasks.csv"), replaymap.load_system("lab/system.toml")
                )
                replaymap.evaluate("demo", plan, "atlas:teacher", "run", executor=pool)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                open("lab/atlas.py", "a").write("# An edit that only a new worker sees.")
                with pytest.raises(replaymap.InputError, match="source of atlas:"):
                    replaymap.evaluate("demo", plan, "random", "other", executor=pool)
        """,
    )
    for name in ("episodes.jsonl", "lock.json"):
        assert (lab / "run" / name).read_bytes() == (played / "run" / name).read_bytes()


def test_verls_workers_find_the_parts_from_any_folder(lab):
    script(
        lab / "lab",
        """
        import replaymap, shutil
        from replaymap.integrations.verl.export import export
        tasks = replaymap.load_tasks("../tasks.csv")
        export("demo", shutil.copy("system.toml", ".."), "../verl", tasks, tasks)
        """,
    )
    printed = script(
        lab,
        """
        import replaymap, yaml
        from replaymap.integrations.hosting import packed
        from replaymap.integrations.verl.reward import compute_score
        (where,) = yaml.safe_load(open("verl/loop.yaml"))
        response = "x" * 20 + "<tool_response>1, 1</tool_response>answer: 60.17, 24.94"
        task = packed(replaymap.load_tasks("tasks.csv")[0])
        print(compute_score(response, task, **where)["score"])
        """,
    )
    assert float(printed) == pytest.approx(1 - 0.5 * 40 / 100)


def test_a_provider_is_recorded_with_its_terms_and_served(lab, upstream):
    folder, url = lab / "lab", "https://api.atlas.example/find?name=Nowhere"
    (folder / "atlas.py").write_text(ATLAS.replace("@replaymap.add_provider\n", ""))
    (folder / "urls.txt").write_text(url)
    server = upstream(lambda request: replaymap.Reply.of_json([[1, 2]]))
    own = "--plugin atlas:Atlas"
    command(folder, f"record snap --requests urls.txt --upstream atlas={server.url} {own}")
    assert replaymap.open(folder / "snap").terms == {"atlas": replaymap.Terms("Atlas", "CC BY 4.0")}

    line = [sys.executable, "-P", "-m", "replaymap", *f"serve snap --port 0 {own}".split()]
    with subprocess.Popen(line, cwd=folder, stderr=subprocess.PIPE, text=True) as serving:
        try:
            address = serving.stderr.readline().split()[-1]
            assert httpx.get(f"{address}/atlas/find?name=Nowhere").json() == [[1, 2]]
        finally:
            serving.terminate()


def test_an_installed_packages_provider_needs_no_flag(lab):
    (lab / "lab" / "atlas.py").write_text(ATLAS.replace("@replaymap.add_provider\n", ""))
    (info := lab / "lab" / "atlas-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: atlas\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[replaymap.providers]\natlas = atlas:Atlas\n")
    path = os.pathsep.join((os.environ["PYTHONPATH"], str(lab / "lab")))
    done = command(lab, "call demo atlas:locate name=Ateneum", PYTHONPATH=path)
    assert done.stdout == "60.170, 24.944\n"


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module with a new name into the current folder, for use in this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])

    def write(code):
        name = f"own_{abs(hash(tmp_path))}"
        (tmp_path / f"{name}.py").write_text(f"import replaymap\n{textwrap.dedent(code)}")
        return name

    return write


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("", "has no part"),
        ("def part(): ...", "is no tool"),
        ("import not_installed", r"ModuleNotFoundError.*not_installed.*\.py:2"),
        ("def (", "SyntaxError"),
        ("@replaymap.tool\ndef part(x: str): ...", "needs a docstring"),
        ("@replaymap.tool\ndef part(x):\n 'Text.'", "must take x as"),
    ],
)
def test_a_bad_tool_is_refused_with_the_cause(module, code, cause):
    with pytest.raises(replaymap.InputError, match=cause):
        replaymap.load_system("minimal", {"tools": [f"{module(code)}:part"]})


def test_a_module_whose_name_is_taken_is_refused(module, tmp_path):
    (tmp_path / "json.py").write_text("def loads(episode, task): return 1")
    with pytest.raises(replaymap.InputError, match=r"rename .*json\.py"):
        replaymap.load_system("minimal", {"reward": "json:loads"})


@pytest.mark.parametrize("value", ["None", "float('nan')", "'1'"])
def test_a_reward_must_be_a_finite_number(module, value):
    name = module(f"def reward(episode, task): return {value}")
    system = replaymap.load_system("minimal", {"reward": f"{name}:reward"})
    rollout = replaymap.Rollout(system, replaymap.Task(id="7", clue="?"), "demo")
    with pytest.raises(replaymap.InputError, match=r"reward gave .* for task 7"):
        replaymap.play([rollout], replaymap.open_policy("random"))


TYPED = '''
import PIL.Image

@replaymap.tool
def draw(width: int, red: bool = False, note: str | None = None):
    """Draws
    a bar.

    Args:
        width: In
            pixels.
        red (bool): Or else black.
    """
    return [f"{width!r} {red!r} {1 / width}", PIL.Image.new("RGBA", (width, 8))]
'''


def test_a_typed_function_becomes_a_tool(module, cli, tmp_path):
    name = f"{module(TYPED)}:draw"
    (tool,) = replaymap.load_system("minimal", {"tools": [name]}).toolset
    assert (tool.description, tool.schema["required"]) == ("Draws a bar.", ["width"])
    assert tool.schema["properties"] == {
        "width": {"type": "integer", "description": "In pixels."},
        "red": {"type": "boolean", "description": "Or else black."},
        "note": {"type": "string", "description": "note"},
    }
    result = cli("call", "demo", name, "width=4", "red=True", "--out", "bar.jpg")
    assert result.out == "4 True 0.25\n"
    assert replaymap.Image.of_bytes((tmp_path / "bar.jpg").read_bytes()).pixels().size == (4, 8)
    assert cli("call", "demo", name, "width=4.5").refuses("whole number")
    crashed = cli("call", "demo", name, "width=0")
    assert (crashed.status, "ZeroDivisionError" in crashed.err) == (2, True)
    assert "bug in replaymap" not in crashed.err


def test_mcp_offers_an_own_tool(module):
    import anyio
    from mcp import Client

    from replaymap.integrations.mcp import tool_server

    async def call():
        server = tool_server(replaymap.ReplayBackend("demo"), [f"{module(TYPED)}:draw"])
        async with Client(server) as client:
            return await client.call_tool("draw", {"width": 2})

    image, text = anyio.run(call).content
    assert (image.mime_type, text.text) == ("image/jpeg", "2 False 0.5")


def test_under_trl_a_reward_sees_every_turn(module):
    from replaymap.integrations.trl import answer_reward, trainer_arguments

    seen = "seen = []\ndef reward(episode, task):\n seen.append(episode)\n return -1"
    name = module(TYPED + seen)
    system = replaymap.load_system(
        "minimal", {"tools": [f"{name}:draw"], "reward": f"{name}:reward"}
    )
    arguments = trainer_arguments("demo", system, [replaymap.Task(id="1", clue="?")])
    environment = arguments["environment_factory"]()
    environment.reset(**arguments["train_dataset"][0])
    environment.draw(width=2)
    call = {"function": {"name": "draw", "arguments": {"width": 2}}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "2 False 0.5"},
        {"role": "assistant", "content": "no idea"},
    ]
    assert answer_reward([messages], [environment]) == [-1]
    (episode,) = sys.modules[name].seen
    assert (episode.stop, episode.turns[0].call.name) == ("no_answer", "draw")
    assert [len(each.images) for each in episode.observations] == [1]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "google", "hosts": ("a.example",)}, "taken"),
        ({"name": "osm", "hosts": ("a.example",)}, "taken"),
        ({"name": "mine", "hosts": ("restapi.amap.com",)}, "a host of amap"),
        ({"name": "mine", "hosts": "a.example"}, "tuple of hosts"),
        ({"name": "mine", "hosts": ("https://a.example",)}, "lower-case name"),
    ],
)
def test_a_provider_cannot_take_anothers_place(fields, cause):
    with pytest.raises(replaymap.InputError, match=cause):
        replaymap.add_provider(type("Mine", (replaymap.Provider,), fields))


def test_blind_opens_by_name():
    policy = replaymap.open_policy("blind", snapshot="demo")
    task = replaymap.Task(id="1", clue="?", point=replaymap.Point(60.17, 24.945))
    (episode,) = replaymap.play([replaymap.Rollout("minimal", task, "demo")], policy)
    assert episode.reward >= 0.8
