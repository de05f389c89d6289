"""`replaymap build`, against mirrors on loopback."""

import contextlib
import io
import json
import os
import re
import resource
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

import replaymap
from replaymap.core.messages import Reply
from replaymap.core.records import Place
from replaymap.core.terms import UNKNOWN
from replaymap.ingest.build import layers
from replaymap.snapshot.commit import commit
from tests.ingest.build import mirrors

QUICK = ("--region", "monaco", "--layers", "places,pages")
PBF = "/europe/monaco-260303.osm.pbf"


@pytest.fixture
def build(cli, mirror, tmp_path):
    def run(*arguments, snapshot="s"):
        return cli("build", tmp_path / snapshot, "--workers", 1, *mirror.flags, *arguments)

    return run


def command(mirror, snapshot, *arguments):
    return [sys.executable, "-m", "replaymap", "build", snapshot, *mirror.flags, *arguments]


def places_file(files):
    return max((path for path in files if "theme=places" in path), key=lambda p: len(files[p]))


def test_the_version_is_the_same_however_the_work_is_cut(build, cli, files, tmp_path, monkeypatch):
    whole = build(*QUICK, "--json").json
    assert whole["read"] == {"places": {"places": 600}, "pages": {"pages": 1}}
    path = places_file(files)  # Its later rows are in El Salvador.
    assert sum(size for at, _, size in set(files.sent) if at == path) < len(files[path]) * 0.6
    terms = cli("info", tmp_path / "s", "--json").json["terms"]
    assert (terms["overture"]["release"], terms["wikipedia"]["release"]) == (
        mirrors.RELEASE,
        "20231101.en",
    )
    assert build(*QUICK, "--json").json == whole | {"changed": False, "read": {}}

    monkeypatch.setattr(layers, "JOB_BYTES", 1)
    assert build(*QUICK, "--workers", 2, "--json", snapshot="cut").json == whole
    assert cli("verify", tmp_path / "cut").status == 0


def test_the_world_takes_photons_dump_in_pieces(build, tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "PHOTON_PIECE_BYTES", 5000)
    assert build("--region", "world", "--layers", "addresses").status == 0
    assert len(replaymap.open(tmp_path / "s").places) == 40


def test_a_dry_run_writes_nothing_and_a_small_disk_is_refused(build, files, tmp_path, monkeypatch):
    estimate = build("--region", "MC", "--dry-run", "--json").json
    assert tuple(estimate["layers"]) == tuple(layers.LAYERS)
    assert estimate["layers"]["addresses"]["download_bytes"] == len(files[PBF])
    assert "CC BY-NC-SA 4.0, restricted" in build("--region", "MC", "--dry-run").out
    free = SimpleNamespace(free=estimate["disk_bytes"] - 1)
    monkeypatch.setattr("shutil.disk_usage", lambda path: free)
    refused = build("--region", "MC")
    assert (refused.status, "of disk" in refused.err.splitlines()[-1]) == (2, True)
    assert files.bytes_sent(PBF) == 3
    assert not (tmp_path / "s").exists()


def test_a_build_says_when_its_imagery_is_too_coarse_for_the_tool(build):
    arguments = "--region=monaco", "--layers=satellite", "--dry-run"
    assert "satellite_zoom to 17 or less" in build(*arguments).err
    assert "satellite_zoom to 15 or less" in build(*arguments, "--satellite-zoom=12").err


@pytest.mark.parametrize(("max_zoom", "advises"), [(15, True), (16, False)])
def test_an_archive_s_header_decides_that(build, mirror, files, data, max_zoom, advises):
    content = bytearray((data / "tiles/mt-whitney-raster.pmtiles").read_bytes())
    content[101] = max_zoom
    files["/whitney.pmtiles"] = bytes(content)
    upstream = f"--upstream=satellite={mirror.url}/whitney.pmtiles"
    done = build("--area=-118.295,36.577,-118.29,36.58", "--layers=satellite", upstream)
    assert (done.status, "satellite_zoom to" in done.err) == (0, advises)


def test_a_log_gets_lines_of_progress(build, monkeypatch):
    assert "Building" not in build(*QUICK).err  # It is over before the first is due.
    monkeypatch.setattr("replaymap.cli.build._LINE_EVERY_S", 0)
    shares = list(map(float, re.findall(r"Building: (.*)%\n", build(*QUICK, snapshot="t").err)))
    assert shares[0] < shares[-1] == 100
    assert shares == sorted(shares)


def test_a_terminal_gets_a_bar(mirror, tmp_path):
    terminal, stderr = os.openpty()
    arguments, shown = command(mirror, tmp_path / "s", *QUICK, "--workers=1"), b""
    with subprocess.Popen(arguments, stderr=stderr, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(stderr)
        with os.fdopen(terminal, "rb", 0) as screen, contextlib.suppress(OSError):  # It has closed.
            while text := screen.read(4096):
                shown += text
    assert process.returncode == 0
    assert re.search("Building .*━.*100%", shown.decode())


def test_a_killed_build_resumes_on_its_release(build, mirror, files, tmp_path):
    path, asked, killed = places_file(files), threading.Event(), threading.Event()

    def stalling(request):
        if request.url.endswith(path) and sum(sent[0] == path for sent in files.sent) == 4:
            asked.set()
            killed.wait(60)
            return None
        return files(request)

    mirror.answer = stalling
    arguments = command(mirror, tmp_path / "s", *QUICK, "--workers=1")
    with subprocess.Popen(arguments, start_new_session=True) as process:
        assert asked.wait(60)
        os.killpg(process.pid, signal.SIGKILL)
    killed.set()
    mirror.answer, before = files, set(files.sent)
    files.sent.clear()
    files["/catalog.json"] = b'{"latest": "a later release"}'
    assert build(*QUICK, "--json").json["read"]["places"] == {"places": 600}
    assert before.isdisjoint(files.sent)


def test_a_file_that_changes_stops_only_its_layer(build, mirror, files, tmp_path):
    path = places_file(files)

    def changing(request):
        if sum(sent[0] == path for sent in files.sent) == 4:
            files[path] = mirrors.parquet(pq.read_table(io.BytesIO(files[path])))
            mirror.answer = files
        return files(request)

    mirror.answer = changing
    failed = build(*QUICK)
    assert failed.status == 3
    assert "changed while it was being read" in failed.err
    files.sent.clear()
    assert build(*QUICK, "--json").json["read"]["places"] == {"places": 600}
    assert not [sent for sent in files.sent if "wikipedia" in sent[0]]


def test_a_cut_extract_is_named_and_its_repair_is_seen(build, files, data, tmp_path):
    whole, area = (data / "osm/taipei-2024.osm.pbf").read_bytes(), "--region=monaco"
    files[PBF] = whole[:-1000]
    failed = build(area, "--layers=addresses")
    assert failed.status == 2
    assert "monaco-260303.osm.pbf is not a readable OpenStreetMap extract" in failed.err
    files[PBF] = whole
    assert build(area, "--layers=addresses").status == 0


def test_a_full_disk_loses_nothing(build, mirror, files, data, tmp_path):
    files[PBF] = (data / "osm/taipei-2024.osm.pbf").read_bytes()
    index = json.loads(files["/index-v1.json"])
    index["features"] = [f for f in index["features"] if f["properties"]["id"] == "monaco"]
    files["/index-v1.json"] = json.dumps(index).encode()
    limit, arguments = len(files[PBF]) // 2, ("--region=monaco", "--layers=addresses")
    failed = subprocess.run(
        command(mirror, tmp_path / "s", *arguments, "--workers=1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert failed.returncode == 2
    assert failed.stderr.endswith("monaco-260303.osm.pbf: File too large\n")
    assert build(*arguments).status == 0
    assert files.sent[-1] == (PBF, limit, len(files[PBF]) - limit)


def test_bad_requests_and_sources_are_refused_before_any_work(build, files, tmp_path):
    assert build().refuses("say where")
    assert build("--region=monaco", "--layers=shops").refuses("no layer is called 'shops'")
    assert build("--region=monaco", "--upstream=osm=x").refuses("no source is called 'osm'")
    files.has_ranges = False
    assert build(*QUICK).refuses("does not serve byte ranges")
    files["/catalog.json"] = b"<html>Sign in</html>"
    assert build(*QUICK).refuses("catalog.json is not the catalogue expected")
    assert not (tmp_path / "s").exists()


def test_a_refused_build_leaves_what_others_wrote_meanwhile(build, mirror, files, tmp_path):
    waiting = tmp_path / "s" / "journal" / "1.reply"

    def recording(request):
        waiting.parent.mkdir(exist_ok=True)
        waiting.write_text("paid for")
        return files(request)

    mirror.answer = recording
    assert build("--region=nowhere-at-all").status == 2
    assert waiting.read_text() == "paid for"
    assert not (tmp_path / "s" / ".build").exists()


def test_archives_give_an_areas_roads_and_satellite_views(
    build, cli, mirror, files, data, tmp_path
):
    files["/whitney.pmtiles"] = (data / "tiles/mt-whitney-raster.pmtiles").read_bytes()
    raster = f"{mirror.url}/whitney.pmtiles"
    area = "--area=-118.295,36.577,-118.29,36.58"
    assert build(area, "--layers=roads", f"--upstream=protomaps={raster}").refuses("no vector")
    assert build(area, "--layers=satellite", f"--upstream=satellite={raster}").status == 0
    assert files.bytes_sent("whitney.pmtiles") < len(files["/whitney.pmtiles"]) / 2
    assert build("--area=7.42,43.73,7.425,43.735", "--layers=roads").status == 0
    terms = cli("info", tmp_path / "s", "--json").json["terms"]
    assert (terms["whitney"]["restricted"], terms["protomaps"]["release"]) == (True, "20260302")
    road = cli("call", tmp_path / "s", "google_static_map", "lat=43.733", "lon=7.422", "--json")
    assert road.json["source"] == "simulated"


def test_a_user_s_rows_never_take_the_terms_of_a_source_of_the_same_name(build, cli, tmp_path):
    shop = Place("protomaps", "1", name="Private", lat=43.73, lon=7.42)
    commit(tmp_path / "s", [shop], terms={"protomaps": UNKNOWN})
    refused = build("--area=7.42,43.73,7.425,43.735", "--layers=roads")
    assert refused.refuses("other rows of the origin protomaps")
    assert cli("info", tmp_path / "s", "--json").json["terms"]["protomaps"]["restricted"]


def test_nor_do_rows_that_are_imported_while_it_runs(mirror, tmp_path):
    def meanwhile(done, total):
        commit(tmp_path / "s", [Place("protomaps", "1")], terms={"protomaps": UNKNOWN})

    spec = replaymap.BuildSpec(["monaco"], layers=["roads"], upstreams=mirror.upstreams)
    with pytest.raises(replaymap.InputError, match="other rows of the origin protomaps"):
        replaymap.build(tmp_path / "s", spec, workers=1, on_progress=meanwhile)


def test_a_layer_is_read_again_if_its_server_can_t_show_a_change(build, mirror, files):
    def undated(request):
        reply = files(request)
        kept = {k: v for k, v in reply.headers.items() if k not in ("etag", "last-modified")}
        return Reply(reply.status, kept, reply.body)

    mirror.answer = undated
    first = build(*QUICK, "--json").json
    assert build(*QUICK, "--json").json == first | {"changed": False}
