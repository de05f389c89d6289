"""The package as users install it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

import replaymap
from replaymap.snapshot.verify import verify

ROOT = Path(__file__).parents[1]
HEAVY = {"deepspeed", "duckdb", "numpy", "pyarrow", "shapely", "torch", "transformers"}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "code",
    [
        "import replaymap.cli.main",
        "import replaymap as r; r.ReplayBackend('demo', strict=True).send(r.Request('http://a/'))",
    ],
)
def test_the_help_and_exact_replay_load_no_heavy_library(code):
    replaymap.open("demo").exchanges.get("")  # Building the index does need them.
    loaded = run(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").split()
    assert not HEAVY.intersection(loaded)


def test_the_embedded_snapshot_is_whole():
    assert verify("demo") == []


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, as a packager would."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_each_piece_of_data_once_in_under_25_mb(wheel):
    files = zipfile.ZipFile(wheel).infolist()
    data = [file for file in files if not file.filename.endswith(".py")]
    assert sum(file.file_size for file in data) < 25e6
    assert len({file.CRC for file in data}) == len(data)


@pytest.fixture
def git_url(tmp_path):
    """A repository with the working tree's files, committed or not."""
    repository = tmp_path / "repository"
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name, follow_symlinks=False)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Test")):
        run("git", *arguments, cwd=repository)
    return f"git+file://{repository}"


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_once_installed_the_demo_runs_without_torch_outside_the_checkout(source, request, tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--target", site)
    run(sys.executable, "-m", "pip", "install", *offline, request.getfixturevalue(source))
    for name in ("torch", "transformers", "cv2", "rasterio"):
        (site / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    work.mkdir()
    # -S leaves out the editable install, and with it the guard, which the script loads instead.
    paths = (site, os.environ["PYTHONPATH"], sysconfig.get_path("purelib"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    script = f"import sitecustomize; exec(open({str(site / 'bin' / 'replaymap')!r}).read())"

    def command(*arguments):
        return run(sys.executable, "-S", "-c", script, *arguments, cwd=work, env=environment)

    summary = " ".join(command("demo").split())
    for expected in (
        f"snapshot@{replaymap.open('demo').version[:12]}",  # If not, run `make snapshot`.
        "Ateneum recorded Ateneum",
        "Stokmann simulated Stockmann",
        "Eiffel Tower miss",
        "Identical results",
        "closed Palmroth",
        "moved Sininen Tulppaani by 111 m",
        "renamed Kirjava Lintu now Kirjava Lintu Books",
    ):
        assert expected in summary
    assert replaymap.open("demo").version in command("info", "demo")
