"""`hf://` snapshots, through the real huggingface_hub, against a stand-in Hub on loopback."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest

from replaymap.core.messages import Reply
from tests.conftest import Result

NAME = "hf://datasets/me/city"


class Hub:
    """One repository, whose Parquet files travel by Git LFS."""

    def __init__(self):
        self.files, self.blobs, self.private, self.commits = {}, {}, None, 0

    def __call__(self, request):
        path, sha = unquote(urlsplit(request.url).path), f"{self.commits:040x}"
        if path == "/api/repos/create":
            if self.private is None:
                asked = json.loads(request.body)
                self.private = bool(asked.get("private") or asked.get("visibility") == "private")
            return self.json({"url": request.url.replace("api/repos/create", "datasets/me/city")})
        if self.private is None:
            return Reply(404, {"x-error-code": "RepoNotFound"}, b"")
        if path == "/api/datasets/me/city":
            files = [{"rfilename": name} for name in self.files]
            return self.json(
                {"id": "me/city", "sha": sha, "private": self.private, "siblings": files}
            )
        if "/preupload/" in path:
            names = [file["path"] for file in json.loads(request.body)["files"]]
            modes = {name: "lfs" if name.endswith(".parquet") else "regular" for name in names}
            files = [{"path": n, "uploadMode": modes[n], "shouldIgnore": False} for n in names]
            return self.json({"files": files})
        if path.endswith("/objects/batch"):
            objects = json.loads(request.body)["objects"]
            for each in objects:
                href = f"http://{request.headers['host']}/blobs/{each['oid']}"
                each["actions"] = {"upload": {"href": href}}
            return self.json({"objects": objects})
        if path.startswith("/blobs/"):
            self.blobs[path.removeprefix("/blobs/")] = request.body
        elif "/commit/" in path:
            for line in map(json.loads, request.body.splitlines()):
                if line["key"] == "file":
                    self.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "lfsFile":
                    self.files[line["value"]["path"]] = self.blobs[line["value"]["oid"]]
            self.commits += 1
            url = f"http://{request.headers['host']}/datasets/me/city/commit/{sha}"
            return self.json({"commitUrl": url, "commitOid": sha})
        elif match := re.fullmatch(r"/datasets/me/city/resolve/\w+/(.*)", path):
            if (content := self.files.get(match[1])) is None:
                return Reply(404, {"x-error-code": "EntryNotFound", "x-repo-commit": sha}, b"")
            etag = hashlib.sha1(content).hexdigest()
            return Reply(200, {"x-repo-commit": sha, "etag": f'"{etag}"'}, content)
        return self.json({})

    @staticmethod
    def json(value):
        return Reply(200, {"content-type": "application/json"}, json.dumps(value).encode())


@pytest.fixture
def hub(upstream, tmp_path):
    hub = Hub()
    server = upstream(hub)

    def run(*arguments, **variables):
        """The library reads its variables when it is imported, so this is another process."""
        environment = os.environ | {
            "HF_ENDPOINT": server.url,
            "HF_HOME": str(tmp_path / "hf"),
            "HF_TOKEN": "hf_for-this-test",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",  # Xet's client is not Python, so the guard can't see it.
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "REPLAYMAP_CACHE": str(tmp_path / "cache"),
        }
        command = [sys.executable, "-m", "replaymap", *map(str, arguments)]
        done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    hub.run = run
    return hub


@pytest.fixture
def city(cli, tmp_path):
    (tmp_path / "shops.csv").write_text("name,lat,lon\nKahvila,60,24\n")
    (tmp_path / "mine.csv").write_text("name,lat,lon\nSecret,60,24\n")
    terms = "--licence", "CC0", "--credit", "The <b>City</b> | of Espoo"
    done = cli("import", tmp_path / "city", tmp_path / "shops.csv", *terms, "--json")
    return tmp_path / "city", done.json["version"]


@pytest.mark.slow
def test_published_versions_stay_and_open_by_name(hub, cli, city, tmp_path):
    folder, first = city
    assert hub.run("export", folder, NAME, "--json").json["matches_runs"] is True
    card = hub.files["README.md"].decode()
    assert f"{NAME}@{first}" in card
    assert r"| shops | The \<b\>City\</b\> \| of Espoo | CC0 |" in card
    assert hub.private is False

    (tmp_path / "parks.csv").write_text("name,lat,lon\nPuisto,60,24\n")
    cli("import", folder, tmp_path / "parks.csv", "--licence", "CC0")
    cli("import", folder, tmp_path / "mine.csv")
    assert "will not match it" in hub.run("export", folder, NAME).out
    assert hub.run("export", folder, NAME, "--include=mine").refuses("must be private")
    assert hub.run("info", NAME, "--json").json["origins"] == {"places": {"parks": 1, "shops": 1}}
    pinned = f"{NAME}@{first[:12]}"
    assert hub.run("import", tmp_path / "copy", pinned, "--json").json["version"] == first
    assert hub.run("verify", pinned, HF_HUB_OFFLINE="1").status == 0
    assert hub.run("info", NAME, HF_HUB_OFFLINE="1").status == 3


@pytest.mark.slow
def test_a_fetched_version_takes_corrected_terms(hub, cli, city, tmp_path):
    folder, version = city
    hub.run("export", folder, NAME)
    assert hub.run("info", NAME, "--json").json["terms"]["shops"]["licence"] == "CC0"
    cli("import", folder, tmp_path / "shops.csv", "--licence", "CC BY 4.0")
    assert hub.run("export", folder, NAME, "--json").json["version"] == version
    for name in (NAME, f"{NAME}@{version}"):
        assert hub.run("info", name, "--json").json["terms"]["shops"]["licence"] == "CC BY 4.0"


@pytest.mark.slow
def test_what_is_fetched_is_verified(hub, city):
    assert hub.run("info", NAME).refuses("does not exist")
    hub.run("export", city[0], NAME)
    (path,) = (path for path in hub.files if path.endswith(".parquet"))
    hub.files[path] = hub.files[path][:-1]
    refused = hub.run("info", NAME)
    assert refused.status == 2
    assert f"{NAME}/{path} is damaged" in refused.err


def test_a_published_snapshot_is_read_only(cli):
    assert cli("tag", NAME, "v1").refuses("can't be changed")
    assert cli("info", "hf://me/city").refuses("is not of the form")
