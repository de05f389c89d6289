"""Input past a stated limit, at the limit's real size. Each refusal comes before the work."""

import gzip
import json
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.tool import ToolError
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.images import decode_photo
from replaymap.providers.image_replies import is_damaged
from replaymap.snapshot.commit import commit
from tests.support.captures import SEARCH, interaction, write_cassette
from tests.support.scenery import flat

DEEP = 100_000


def sparse(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def text(content):
    return lambda path: path.write_text(content)


def place(geometry):
    rows = pa.Table.from_pylist([{"name": "a", "geometry": geometry}])
    return lambda path: pq.write_table(rows, path)


def claiming(width, height):
    """A PNG whose header gives this size."""
    small = flat("red", (2, 1))
    header = b"IHDR" + struct.pack(">II", width, height) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def bomb(path):
    packed = gzip.compress(bytes(2**20)) * 100
    write_cassette(path, interaction(SEARCH, packed, 200, {"content-encoding": "gzip"}))


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
FILES = {
    "large.har": (sparse(2**30 + 1), "is over 1,024 MB"),
    "large.geojson": (sparse(2**30 + 1), "is over 1,024 MB"),
    "line.jsonl": (sparse(2**32), "a line of over 64 MB"),
    "large.jpg": (sparse(2**27 + 1), "larger than 128 MB"),
    "wide.png": (lambda path: path.write_bytes(claiming(18_900, 9450)), "178,000,000 pixels"),
    "bomb.yaml": (bomb, "over 64 MB"),
    "aliases.yaml": (text(f"a0: &a0 x\n{ALIASES}"), "over 20 times as large"),
    "deep.yaml": (text("[" * 65 + "]" * 65), "nested over 64 deep"),
    "deep.har": (text('{"a":' + "[" * DEEP), "too deeply nested"),
    "deep.geojson": (text('{"coordinates":' + "[" * DEEP), "too deeply nested"),
    "deep.jsonl": (text('{"a":' * DEEP), "too deeply nested"),
    "wkt.parquet": (place("GEOMETRYCOLLECTION(" * DEEP), "nested over 64 deep"),
    "wkb.parquet": (place(b"\1\7\0\0\0\1\0\0\0" * DEEP), "nested over 64 deep"),
    "json.parquet": (
        place('{"type":"GeometryCollection","geometries":[' * DEEP + "]}" * DEEP),
        "nested over 64 deep",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused(cli, tmp_path, name):
    write, cause = FILES[name]
    write(tmp_path / name)
    result = cli("import", tmp_path / "snap", tmp_path / name)
    assert result.refuses(cause), result.err
    assert not (tmp_path / "snap").exists()


@pytest.mark.parametrize("command", [("verify",), ("sql", "select count(*) from places")])
def test_a_snapshot_is_not_decompressed_past_the_limit(cli, tmp_path, monkeypatch, command):
    commit(tmp_path / "snap", [Place("t", "1", name="x" * 2**22)])
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("replaymap.tabular.parquet.ALWAYS_ALLOWED_BYTES", 2**20)
    result = cli(command[0], tmp_path / "snap", *command[1:])
    assert result.status
    assert "decompresses to over 1 MB and over 200 times its size" in result.out + result.err


def test_a_task_s_photo_is_refused_for_its_size_or_for_a_format_that_runs_a_program(tmp_path):
    for content, cause in (
        (claiming(20_000, 9000), "a.png has more than 178,000,000 pixels"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not a whole image"),
    ):
        (tmp_path / "a.png").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            decode_photo(tmp_path / "a.png")


def test_a_provider_s_picture_is_not_decoded_past_the_limit(monkeypatch):
    picture = flat("red", (10, 10))
    assert not is_damaged(picture)
    monkeypatch.setattr("replaymap.images.MAX_PIXELS", 99)
    assert is_damaged(picture)


def test_a_tool_call_may_have_64_brackets():
    def read(depth):
        arguments = {"a": json.loads("[" * depth + "]" * depth)}
        call = json.dumps({"name": "search", "arguments": arguments})
        return SYNTAXES["hermes"].read(f"<tool_call>{call}", ())

    assert read(62).name == "search"
    with pytest.raises(ToolError):
        read(63)


def test_a_search_past_the_limits_finds_nothing(cli, town):
    def source(query):
        return cli("call", town.snap, "search", f"query={query}", "--json").json["source"]

    assert (source("Birch" + "." * 494), source("Birch" + "." * 495)) == ("simulated", "miss")
