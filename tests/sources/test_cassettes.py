import gzip
import json
import re
import subprocess
import sys
import urllib.request
import zlib

import httpx
import pyarrow as pa
import pytest
import requests
import vcr
import yaml

import replaymap
from replaymap.core.messages import Request
from replaymap.providers.ambiguous import hashed
from replaymap.providers.registry import provider_for
from replaymap.sources import cassettes, documents
from tests.support.captures import GEOCODE, KEY, SEARCH, interaction, stored_bytes, write_cassette

ZIP = b"PK\x03\x04\xff\xfe\x00"


def replayed(snapshot, url, **parts):
    return replaymap.ReplayBackend(snapshot, strict=True).send(Request(url, **parts))


def real_interactions(path):
    """Read here with plain PyYAML, so that the importer is not its own judge."""
    if path.suffix == ".har":
        for entry in json.loads(path.read_text())["log"]["entries"]:
            response = entry["response"]
            # One body holds a key that its request did not carry.
            text = response["content"]["text"]
            body = re.sub(r'(?<="api_key":")[^"]+', lambda key: hashed(key[0]), text).encode()
            yield Request(entry["request"]["url"]), response["status"], body
        return
    for item in yaml.load(path.read_text(), LenientLoader)["interactions"]:
        asked, response = item["request"], item["response"]
        sent, body = (
            text if isinstance(text, bytes) else (text or "").encode()
            for text in (asked["body"], response["body"]["string"])
        )
        headers = {name.lower(): values[0] for name, values in asked["headers"].items()}
        request = Request(asked["uri"], asked["method"].upper(), headers, sent)
        body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
        yield request, response["status"]["code"], body


class LenientLoader(yaml.CSafeLoader):
    pass


LenientLoader.add_constructor("tag:yaml.org,2002:python/unicode", yaml.SafeLoader.construct_scalar)


@pytest.mark.slow
def test_every_real_recording_replays_its_last_answers_byte_for_byte(cli, data, tmp_path):
    folder, checked = data / "recordings", 0
    files = {*folder.rglob("*.yaml"), *folder.rglob("*.har"), *folder.glob("*/vcrpy/*.json")}
    for number, path in enumerate(sorted(files)):
        result = cli("import", tmp_path / str(number), path)
        if path.name.startswith("parsed_body"):
            assert result.refuses("parsed_body")
            continue
        assert result.status == 0, result.err
        last = {}
        for request, status, body in real_interactions(path):
            provider = provider_for(request.url)
            recordable = request.method == "GET" or provider.name != "web"
            if recordable and status != 401:
                last[provider.key(request)] = request, status, body
        backend = replaymap.ReplayBackend(tmp_path / str(number), strict=True)
        assert len(backend.snapshot.exchanges) == len(last), path
        for request, status, body in last.values():
            reply = backend.send(request)
            assert (reply.source, reply.status, reply.body) == ("recorded", status, body), path
        checked += len(last)
    assert len(files) >= 40
    assert checked >= 80


@pytest.mark.parametrize("name", ["tape.yaml", "tape.json"])
def test_what_vcrpy_records_imports(cli, upstream, tmp_path, name):
    server = upstream(lambda request: replaymap.Reply(200, {}, request.path.encode()))
    with vcr.use_cassette(tmp_path / name, serializer=name.split(".")[1]):
        requests.get(f"{server.url}/requests")
        httpx.get(f"{server.url}/httpx")
        urllib.request.urlopen(f"{server.url}/urllib").close()
    assert cli("import", tmp_path / "snap", tmp_path / name).status == 0
    for path in ("/requests", "/httpx", "/urllib"):
        assert replayed(tmp_path / "snap", server.url + path).body == path.encode()


def test_the_last_answer_wins_and_errors_are_no_answers(cli, tmp_path):
    amap = "https://restapi.amap.com/v3/place/text?keywords=x"
    tape = write_cassette(
        tmp_path / "tape.yaml",
        interaction(GEOCODE, '{"results": [], "status": "OK"}'),
        interaction(GEOCODE, '{"results": [], "status": "ZERO_RESULTS"}'),
        interaction(GEOCODE, '{"results": [], "status": "OVER_QUERY_LIMIT"}'),
        interaction(amap, '{"status": "0", "info": "DAILY_QUERY_OVER_LIMIT", "infocode": "10003"}'),
        interaction(SEARCH, "slow down", status=429),
        interaction("https://example.org/", "oops", status=503),
    )
    assert "4 that got a key, quota" in cli("import", tmp_path / "snap", tape).err
    assert len(replaymap.open(tmp_path / "snap").exchanges) == 1
    assert replayed(tmp_path / "snap", GEOCODE).json()["status"] == "ZERO_RESULTS"


@pytest.mark.parametrize(
    ("encoding", "saved"),
    [
        ("gzip", gzip.compress(ZIP)),
        ("gzip", ZIP),
        ("deflate", zlib.compress(ZIP)),
        ("deflate", ZIP),
        ("br", pa.compress(ZIP, "brotli", asbytes=True)),
        ("br", ZIP),
        ("zstd", pa.compress(ZIP, "zstd", asbytes=True)),
    ],
    ids=lambda value: value if isinstance(value, str) else "decoded" if value == ZIP else "packed",
)
def test_a_body_is_decompressed_exactly_once(cli, tmp_path, encoding, saved):
    url, headers = "https://example.org/a.zip", {"Content-Encoding": encoding}
    tape = write_cassette(
        tmp_path / "tape.yaml",
        interaction(url, saved, headers=headers),
        interaction(url, b"", headers=headers, method="HEAD"),
    )
    assert cli("import", tmp_path / "snap", tape).status == 0
    reply = replayed(tmp_path / "snap", url)
    assert (reply.body, reply.headers) == (ZIP, {})
    assert replayed(tmp_path / "snap", url, method="HEAD").source == "recorded"


def test_planted_keys_reach_no_byte_of_a_snapshot_or_its_exports(cli, tmp_path):
    echo = json.dumps({"results": [], "status": "OK", "note": f"asked with {KEY}"})
    tape = write_cassette(
        tmp_path / "tape.yaml",
        interaction(
            f"{GEOCODE}&key={KEY}",
            gzip.compress(echo.encode()),
            headers={"Content-Encoding": "gzip", "Set-Cookie": f"id={KEY}", "X-Echo": KEY},
        ),
        interaction(
            "https://api.tavily.com/search",
            '{"results": []}',
            method="POST",
            sent=json.dumps({"query": "x", "api_key": KEY}),
            sent_headers={"Authorization": f"Bearer {KEY}", "Cookie": f"id={KEY}"},
        ),
        interaction("https://example.org/app.js", f"const key = '{KEY}'"),
        interaction(f"https://example.org/log?from={KEY}", "", 302, {"Location": f"/{KEY}"}),
    )
    results = [cli("import", tmp_path / "out/snap", tape)]
    for name in ("again.yaml", "again.json", "shared"):
        out = tmp_path / "out" / name
        results.append(cli("export", tmp_path / "out/snap", out, "--include-restricted"))
    results.append(cli("import", tmp_path / "out/rewritten", tmp_path / "out/again.yaml"))
    assert [result.status for result in results] == [0] * 5
    assert len(replaymap.open(tmp_path / "out/rewritten").exchanges) == 4
    assert b"asked with REDACTED" in stored_bytes(tmp_path / "out/snap")
    assert KEY.encode() not in stored_bytes(tmp_path / "out") + repr(results).encode()


def test_yaml_is_parsed_in_c_and_never_again_once_imported(cli, tmp_path, monkeypatch):
    tape = write_cassette(tmp_path / "tape.yaml", interaction(SEARCH, "[]"))
    monkeypatch.delattr(yaml.scanner.Scanner, "fetch_more_tokens")
    assert cli("import", tmp_path / "snap", tape).status == 0
    script = (
        "import sys, replaymap; "
        f"reply = replaymap.ReplayBackend(sys.argv[1]).send(replaymap.Request({SEARCH!r})); "
        "print(reply.source, {'yaml', 'vcr'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "snap"], text=True)
    assert printed == "recorded set()\n"


def test_a_yaml_tag_runs_no_code(cli, tmp_path):
    mark = tmp_path / "ran"
    (tmp_path / "a.yaml").write_text(f"interactions: !!python/object/apply:os.mkdir ['{mark}']")
    assert cli("import", tmp_path / "snap", tmp_path / "a.yaml").refuses("python/object/apply")
    assert not mark.exists()


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.yaml", "", "is empty"),
        ("a.yaml", "interactions:\n- request: {", "line 3: not a vcrpy cassette"),
        ("a.yaml", "name: a recipe", "missing required field `interactions`"),
        ("a.yaml", "interactions:\n- request: {method: GET, uri: x}", "field `response`"),
        ("a.yaml", "interactions:\n- {request: {method: GET, uri: x}, response: {}}", "no status"),
        ("a.yaml", "a: \x00", "not a vcrpy cassette"),
        ("a.yaml", "- " * 200_000, "nested over 64 deep"),
        ("a.yaml", LAUGHS, "over 20 times as large"),
        ("a.json", '{"interactions": [{"request"', "not valid JSON: Input data was truncated"),
        ("a.json", '{"interactions": ' + "[" * 200_000, "too deeply nested"),
    ],
    ids=range(10),
)
def test_a_bad_cassette_is_refused_in_one_line(cli, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    assert cli("import", tmp_path / "snap", tmp_path / name).refuses(cause)
    assert not (tmp_path / "snap").exists()


@pytest.mark.slow
def test_limits_on_size_and_decompression_hold(cli, tmp_path, monkeypatch):
    def imported(body):
        packed = interaction("https://example.org/", body, headers={"Content-Encoding": "gzip"})
        return cli("import", tmp_path / "snap", write_cassette(tmp_path / "a.yaml", packed))

    monkeypatch.setattr(cassettes, "MAX_REPLY_BYTES", 2**20)
    assert imported(gzip.compress(bytes(2**23))).refuses("interaction 1: the body is over 1 MB")
    assert imported(gzip.compress(bytes(2**19))[:-20]).refuses("gzip body is damaged")
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 2**20)
    assert imported("x" * 2**20).refuses("is over 1 MB: split it")


def test_pages_that_only_a_token_tells_apart_keep_their_own_replies(tmp_path, cli):
    url, tokens = "https://example.org/{}?token={}".format, ("a1b2c3d4e5f6g7", "z9y8x7w6v5u4t3")
    pages = [interaction(url("page", token), f"page {n}") for n, token in enumerate(tokens)]
    cli("import", tmp_path / "snap", write_cassette(tmp_path / "a.yaml", *pages))
    backend = replaymap.ReplayBackend(tmp_path / "snap")
    bodies = [backend.send(replaymap.Request(url("page", token))).body for token in tokens]
    assert bodies == [b"page 0", b"page 1"]


@pytest.mark.parametrize(
    ("name", "body", "date"),
    [
        (
            "ruby.yml",
            {"encoding": "ASCII-8BIT", "string": b"\xe9"},
            "Mon, 01 Jan 2024 00:00:00 GMT",
        ),
        ("ruby.yml", {"encoding": "ISO-8859-1", "string": "é"}, "Mon, 01 Jan 2024 00:00:00 GMT"),
        ("betamax.json", {"string": "", "base64_string": "6Q==\n"}, "2024-01-01T00:00:00"),
    ],
    ids=range(3),
)
def test_ruby_vcr_and_betamax_cassettes_import(cli, tmp_path, name, body, date):
    item = interaction(url := "https://a.example/page", "", method="get") | {"recorded_at": date}
    item["request"]["body"], item["response"]["body"] = {"encoding": "US-ASCII", "string": ""}, body
    dump = json.dumps if name.endswith(".json") else yaml.safe_dump
    (tmp_path / name).write_text(dump({"http_interactions": [item]}).replace("!!bin", "!bin"))
    cli("import", tmp_path / "snap", tmp_path / name)
    assert replayed(tmp_path / "snap", url).body == b"\xe9"
    [exchange] = replaymap.open(tmp_path / "snap").exchanges
    assert (exchange.request_body, exchange.recorded_at) == (b"", 1704067200)
