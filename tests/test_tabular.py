import csv
import datetime
import gzip
import json
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from replaymap.errors import InputError, MissingExtraError
from replaymap.files import ReadOptions
from replaymap.tabular import fallbacks, formats, parquet, read_rows

COLUMNS = {"name": fallbacks("title"), "lat": ("latitude",), "lon": ("longitude", "lng")}
PLACES = [
    {"name": "Kiasma, café", "lat": 60.172, "lon": 24.936},
    {"name": "0", "lat": 0, "lon": -1.5},
]


def read(path):
    return [(row.text("name"), row.lat_lon()) for row in read_rows(path, COLUMNS, ["lat", "lon"])]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("clean.csv", 'name,lat,lon\n"Kiasma, café",60.172,24.936\n0,0,-1.5\n'),
        ("tabs.tsv", "name\tlat\tlon\nKiasma, café\t60.172\t24.936\n0\t0\t-1.5"),
        ("excel.csv", "\ufeffsep=;\r\nName;Lat;Lon\r\nKiasma, café;60,172;24,936\r\n0;0;−1,5\r\n"),
        ("title.csv", 'Places, by name,,\n\n,Title, Latitude (°) ,LNG,\n,,,\n'
                      ',"Kiasma, café",60.172,24.936,\n,0,0,-1.5\n'),
        ("joined.csv", 'name,lat,lon\n"Kiasma, café",60.172,24.936\nname,lat,lon\n0,0,-1.5\n'),
        ("lines.jsonl", "\n\n".join(map(json.dumps, PLACES))),
        ("lines.json", "\n".join(map(json.dumps, PLACES))),
        ("array.json", json.dumps(PLACES, indent=2)),
    ],
)  # fmt: skip
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, newline="")
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    for path in (tmp_path / name, tmp_path / f"{name}.gz"):
        assert read(path) == [("Kiasma, café", (60.172, 24.936)), ("0", (0, -1.5))]


def test_parquet_reads_like_csv(tmp_path):
    pq.write_table(pa.Table.from_pylist(PLACES), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [("Kiasma, café", (60.172, 24.936)), ("0", (0, -1.5))]


def test_rows_know_their_line_and_keep_other_columns(tmp_path):
    (tmp_path / "a.csv").write_text('Survey\nTitle,Name,Opening Hours\nx,"a\nb",9-5\n\ny,c,\n')
    assert [(row.line, row.values) for row in read_rows(tmp_path / "a.csv", COLUMNS)] == [
        (3, {"title": "x", "name": "a\nb", "opening_hours": "9-5"}),
        (6, {"title": "y", "name": "c"}),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"name,lat,lon\n", "no rows"),
        ("a.csv", b"name,lat\nx,1\n", "no column lon or longitude or lng: it has name, lat"),
        ("a.csv", b"name,lat,lon\nx,60,17,24,93\n", "line 2: 5 cells under 3"),
        ("a.csv", b'name,lat,lon\n"x,1,2\ny,3,4\n', "line 2: a quote"),
        ("a.csv", b"name,lat,lon\n\nx,north,2\n", "line 3: lat 'north' is not a number"),
        ("a.csv", b"name,lat,lon\nx,116.4,39.9\n", "lat 116.4 is not within ±90"),
        ("a.csv", b"name,lat,lon\nx,1,\n", "line 2: lon is empty"),
        ("a.csv", b"lat,Lat,lon\n1,2,3\n", "two columns for lat"),
        ("a.csv", b"name,lat,lon\ncaf\xe9,1,2\n", "not UTF-8 text: .* --encoding"),
        ("a.jsonl", b'{"lat": 1, "lon": 2}\n{"lat": \n', "line 2: not one JSON object"),
        ("a.json", b'[{"lat": 1, "lon": 2}, 3]', "item 2: a row must be"),
        ("a.json", b"[" * 100_000, "too deeply nested"),
        ("a.parquet", b"PAR1 and no more", "not a readable Parquet"),
        ("a.xlsx", b"PK", "not a readable Excel workbook"),
        ("a.ods", b"PK", "save its sheet as"),
        ("a.csv.zip", b"PK", "unpack it"),
        ("a.csv.gz", b"name,lat,lon", "not a whole gzip file"),
        ("a.csv.gz", gzip.compress(b"name,lat,lon\nx,1,2\n")[:-4], "not a whole gzip file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_comma_that_may_group_thousands_is_not_guessed(tmp_path):
    (tmp_path / "a.csv").write_text("name;far;near;none\nx;1,234;1,23;N/A\n")
    [row] = read_rows(tmp_path / "a.csv", COLUMNS)
    assert (row.number("near"), row.number("far", 90), row.number("none")) == (1.23, 1.234, None)
    with pytest.raises(InputError, match=r"line 2: far 1,234 is ambiguous: write 1\.234 or 1234"):
        row.number("far")


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_LINE_CHARACTERS", 2**20)
    (tmp_path / "a.jsonl").write_text("x" * 2**21)
    with pytest.raises(InputError, match="line of over 1 MB"):
        read(tmp_path / "a.jsonl")


def test_a_data_frame_s_nan_is_an_empty_cell_and_half_a_character_is_replaced(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"city": float("nan"), "name": "a\ud800 😀"}))
    assert [row.values for row in read_rows(tmp_path / "a.jsonl", COLUMNS)] == [{"name": "a? 😀"}]


def values(path, **options):
    return [row.values for row in read_rows(path, COLUMNS, options=ReadOptions(**options))]


@pytest.mark.parametrize("other", ["latitude", "LAT", "lat (predicted)"])
@pytest.mark.parametrize("cell", ["3", ""])
def test_two_columns_for_one_field_are_refused_until_one_is_chosen(tmp_path, other, cell):
    path = tmp_path / "a.csv"
    path.write_text(f"{other},lat\n1,1\n{cell},2\n")
    with pytest.raises(
        InputError, match=r"line 3: two columns for lat.* --column lat=lat"
    ) as error:
        values(path)
    assert f"lat={other}" in str(error.value)
    assert [row["lat"] for row in values(path, columns={"lat": "lat"})] == ["1", "2"]
    assert values(path, columns={"lat": other})[1].get("lat", "") == cell


def test_two_columns_that_always_agree_need_no_choice(tmp_path):
    (tmp_path / "a.csv").write_text("lng,lon\n1,1\n")
    assert values(tmp_path / "a.csv") == [{"lon": "1"}]


def test_any_column_can_be_chosen_for_a_field_or_none(tmp_path):
    (tmp_path / "a.csv").write_text("A survey of ours\nlat;lon;name\n1;2;x\n")
    swapped = values(tmp_path / "a.csv", columns={"lat": "lon", "lon": "Lat", "name": ""})
    assert swapped == [{"lat": "2", "lon": "1", "name_unused": "x"}]


@pytest.mark.parametrize(("name", "text"), [("a.csv", "lat\n1"), ("a.jsonl", '{"lat": 1}')])
def test_a_mistyped_choice_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="no column north: it has lat"):
        values(tmp_path / name, columns={"lat": "north"})
    with pytest.raises(InputError, match="no field north to set: use name, lat, lon"):
        values(tmp_path / name, columns={"north": "lat"})


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_text_in_another_encoding_is_read_when_it_is_named(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("name\n天安门\n", encoding=encoding)
    assert values(tmp_path / "a.csv", encoding=encoding) == [{"name": "天安门"}]
    with pytest.raises(InputError, match="--encoding"):
        values(tmp_path / "a.csv")
    with pytest.raises(InputError, match="no text encoding is called 'zip'"):
        values(tmp_path / "a.csv", encoding="zip")


def test_a_long_cell_is_read_and_the_process_keeps_its_own_csv_limit(tmp_path):
    limit = csv.field_size_limit()
    (tmp_path / "a.csv").write_text(f"name\n{'x' * (limit + 1)}\n")
    assert len(values(tmp_path / "a.csv")[0]["name"]) > limit == csv.field_size_limit()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_like_csv(tmp_path):
    day = datetime.datetime(2024, 5, 1)
    table = [["Our survey"], [], ["Name", "Lat", "Lon", "Day"], [" Kiasma ", 60.172, 25, day], [0]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Made in May"]], places=table)
    assert [(row.line, row.values) for row in read_rows(path, COLUMNS)] == [
        (4, {"name": "Kiasma", "lat": "60.172", "lon": "25", "day": "2024-05-01"}),
        (5, {"name": "0"}),
    ]


def test_no_sheet_of_rows_is_left_out_unsaid(tmp_path):
    path = workbook(tmp_path / "a.xlsx", north=[["name"], ["a"]], south=[["name"], ["b"]])
    with pytest.raises(InputError, match="sheet north and another on south"):
        values(path)


def test_a_workbook_needs_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(MissingExtraError, match="formats"):
        values(tmp_path / "a.xlsx")


def test_nanosecond_times_are_read_at_any_depth(tmp_path):
    kind, stamp = pa.timestamp("ns"), 1_700_000_000_123_456_789
    columns = {
        "at": pa.array([stamp], kind),
        "all": pa.array([[{"at": stamp}]], pa.list_(pa.struct({"at": kind}))),
        "by": pa.array([{"a": stamp}], pa.map_(pa.string(), kind)),
        "for": pa.array([1999], pa.duration("ns")),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    time, gap = datetime.datetime(2023, 11, 14, 22, 13, 20, 123456), datetime.timedelta(0, 0, 1)
    assert values(tmp_path / "a.parquet") == [
        {"at": time, "all": [{"at": time}], "by": {"a": time}, "for": gap}
    ]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx"])
def test_a_decompression_bomb_is_refused(tmp_path, name):
    path, lines = tmp_path / name, [b"x" * 2**20 + b"\n"] * 65
    if name == "a.xlsx":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/sharedStrings.xml", b"".join(lines))
    else:
        path.write_bytes(gzip.compress(lines[0]) * len(lines))
    with pytest.raises(InputError, match="over 64 MB and over 200 times its size"):
        list(formats.read_lines(path)) if name == "a.csv.gz" else values(path)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_parquet_comes_in_small_batches_and_up_to_a_limit(tmp_path, monkeypatch, use_dictionary):
    path = tmp_path / "a.parquet"
    table = pa.table({"image": [{"bytes": bytes(2**20)}] * 40})
    pq.write_table(table, path, compression="zstd", use_dictionary=use_dictionary,
                   dictionary_pagesize_limit=2**21)  # fmt: skip
    with pa.OSFile(str(path)) as file:
        sizes = [batch.num_rows for batch in parquet.ParquetReader(path, file).batches()]
    assert (sum(sizes), max(sizes)) == (40, 15)
    monkeypatch.setattr(parquet, "ALWAYS_ALLOWED_BYTES", 2**25)
    with pytest.raises(InputError, match="decompresses to over 32 MB"):
        values(path)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_no_batch_of_repeated_prefixes_passes_the_limit(tmp_path, monkeypatch, version):
    path, table = tmp_path / "a.parquet", pa.table({"name": ["a" * 2**20] * 100})
    pq.write_table(table, path, compression="zstd", use_dictionary=False, data_page_version=version,
                   column_encoding="DELTA_BYTE_ARRAY", data_page_size=2**21)  # fmt: skip
    assert len(values(path)) == 100
    monkeypatch.setattr(parquet, "ALWAYS_ALLOWED_BYTES", 2**25)
    with pa.OSFile(str(path)) as file:
        batches = parquet.ParquetReader(path, file).batches()
        assert 2**24 < next(batches).nbytes <= 2**25
        with pytest.raises(InputError, match="decompresses to over 32 MB"):
            next(batches)


def test_a_parquet_footer_that_lies_is_caught_before_a_row_is_decoded(tmp_path, monkeypatch):
    path, table = tmp_path / "a.parquet", pa.table({"image": [bytes(2**20)] * 40})
    pq.write_table(table, path, compression="zstd", use_dictionary=False)
    stated = pq.read_metadata(path).row_group(0).column(0).total_uncompressed_size
    varint = bytes((2 * stated >> shift) & 127 | 128 * (shift < 21) for shift in range(0, 28, 7))
    content = path.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    path.write_bytes(content[:start] + content[start:].replace(varint, b"\x82\x80\x80\x00"))
    assert pq.read_metadata(path).row_group(0).column(0).total_uncompressed_size == 1
    monkeypatch.setattr(parquet, "ALWAYS_ALLOWED_BYTES", 2**25)
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", lambda *_, **__: [])
    with pytest.raises(InputError, match="decompresses to over 32 MB"):
        values(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "```csv\nname,lat,lon\nm,1,2\n```\n"),
        ("a.jsonl", '```json\n{"name": "m", "lat": 1, "lon": 2}\n```'),
        ("a.json", '```\n[{"name": "m", "lat": 1, "lon": 2}]\n```\n'),
        ("a.csv", "name,lat,lon\n,-,-\nm,1,2\n"),
        ("a.csv", "name,lat,lon\n,degrees_north,[°E]\nm,1,2\n"),
    ],
)
def test_a_code_fence_or_a_row_of_units_is_no_row(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read(tmp_path / name) == [("m", (1, 2))]
