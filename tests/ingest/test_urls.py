"""`import` of URLs and areas, against a file server on loopback."""

import io
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import replaymap
from replaymap.core.messages import Reply
from tests.support.mirror import Files, cut

CAFES = "name,lat,lon\n" + "".join(f"Cafe {n},{10 + n / 100},20\n" for n in range(300))
AREA = "19,10.005,21,10.035"


def cafes_parquet():
    lats = [10 + n / 100 for n in range(4000)]
    table = pa.table(
        {
            "name": [f"Cafe {n}" for n in range(4000)],
            "geometry": [struct.pack("<BIdd", 1, 1, 20, lat) for lat in lats],
            "bbox": [{"xmin": 20.0, "xmax": 20.0, "ymin": lat, "ymax": lat} for lat in lats],
        }
    )
    buffer = io.BytesIO()
    pq.write_table(table, buffer, row_group_size=500)
    return buffer.getvalue()


@pytest.fixture
def files():
    return Files({"/cafes.csv": CAFES.encode(), "/cafes.parquet": cafes_parquet()})


def names(snapshot):
    return sorted(place.name for place in replaymap.open(snapshot).places)


def test_a_url_gives_what_its_file_gives(cli, upstream, files, tmp_path):
    (tmp_path / "cafes.csv").write_text(CAFES)
    files |= {"/cafes.csv": "/cafes-2026.csv", "/cafes-2026.csv": CAFES.encode()}
    remote = cli("import", tmp_path / "a", f"{upstream(files).url}/cafes.csv?key=SECRET", "--json")
    assert remote.json == cli("import", tmp_path / "b", tmp_path / "cafes.csv", "--json").json
    assert "SECRET" not in remote.err


@pytest.mark.parametrize("name", ["cafes.csv", "cafes.parquet"])
def test_an_area_clips(cli, upstream, files, tmp_path, name):
    url = f"{upstream(files).url}/{name}"
    assert cli("import", tmp_path / "s", url, "--area", AREA).status == 0
    assert names(tmp_path / "s") == ["Cafe 1", "Cafe 2", "Cafe 3"]
    assert files.bytes_sent(".parquet") < len(files["/cafes.parquet"]) / 5
    refused = cli("import", tmp_path / "t", url, "--area", "0,0,1,1")
    assert refused.status == 2
    assert "in the area" in refused.err
    assert not (tmp_path / "t").exists()


def test_an_empty_file_is_refused_by_a_server_without_ranges_too(cli, upstream, files, tmp_path):
    files["/cafes.csv"], files.has_ranges = b"", False
    assert cli("import", tmp_path / "s", f"{upstream(files).url}/cafes.csv").refuses("is empty")


def test_a_lost_connection_resumes_where_it_stopped(cli, upstream, files, tmp_path, no_sleep):
    is_down = True

    def flaky(request):
        if is_down and len(files.sent) > 2:
            return None
        return cut(files(request), 1000)

    url = f"{upstream(flaky).url}/cafes.csv"
    failed = cli("import", tmp_path / "s", url)
    assert failed.status == 3
    assert "the connection failed" in failed.err
    is_down = False
    assert cli("import", tmp_path / "s", url).status == 0
    assert len(names(tmp_path / "s")) == 300
    assert [at for _, at, length in files.sent if length > 1] == list(range(0, len(CAFES), 1000))


def test_two_versions_of_a_file_are_never_joined(cli, upstream, files, tmp_path):
    def changing(request):
        reply = files(request)
        if len(files.sent) != 2:
            return reply
        files["/cafes.csv"] = CAFES.replace("Cafe", "Deli").encode()
        return cut(reply, 1000)

    url = f"{upstream(changing).url}/cafes.csv"
    failed = cli("import", tmp_path / "s", url)
    assert failed.status == 3
    assert "changed while it was being read" in failed.err
    assert cli("import", tmp_path / "s", url).status == 0
    assert {name[:4] for name in names(tmp_path / "s")} == {"Deli"}


def test_a_server_without_ranges_serves_only_whole_files(cli, upstream, files, tmp_path):
    files.has_ranges = False
    url = f"{upstream(files).url}/cafes.parquet"
    assert "does not serve byte ranges" in cli("import", tmp_path / "s", url, "--area", AREA).err
    assert cli("import", tmp_path / "s", url).status == 0


def test_a_cut_or_missing_file_is_named(cli, upstream, files, tmp_path):
    files["/cafes.parquet"] = files["/cafes.parquet"][:-100]
    url = upstream(files).url
    refused = cli("import", tmp_path / "s", f"{url}/cafes.parquet", "--area", AREA)
    assert refused.status == 2
    assert "cafes.parquet is not a whole Parquet file" in refused.err
    assert cli("import", tmp_path / "s", f"{url}/none.csv").refuses("none.csv: HTTP 404")


def test_a_file_with_no_etag_or_date_is_fetched_again_after_a_failure(cli, upstream, tmp_path):
    sheet = b"name,lat,lon\nCafe,95,20\n"
    url = f"{upstream(lambda request: Reply(200, {}, sheet)).url}/sheet.csv"
    assert cli("import", tmp_path / "s", url).status == 2
    sheet = sheet.replace(b"95", b"59")
    assert cli("import", tmp_path / "s", url).status == 0
    assert names(tmp_path / "s") == ["Cafe"]
