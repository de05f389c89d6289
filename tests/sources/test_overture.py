import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import replaymap
from replaymap.errors import InputError
from replaymap.ingest.areas import Area
from replaymap.ingest.importing import import_files
from replaymap.sources.overture_categories import tag_of
from replaymap.tabular import parquet

ROWS = [
    {
        "id": str(n),
        "geometry": struct.pack("<BIdd", 1, 1, float(n), 1.0),
        "names": {"primary": f"Shop {n}", "rules": [{"value": "S"}] * (n % 3)},
        "categories": {"primary": "asian_art_museum" if n % 2 else None, "alternate": ["", "bar"]},
        "addresses": [None, {"freeform": f"{n} Main St", "locality": "Ely" if n % 4 else ""}],
        "brand": {"names": {"primary": "Chain"}} if n % 5 else None,
        "phones": [None, "", "+1"][: n % 4],
    }
    for n in range(12)
]


def written(path, rows, **options):
    pq.write_table(pa.Table.from_pylist(rows), path, **options)
    return path


def test_any_cut_and_any_format_give_one_version(tmp_path, monkeypatch):
    whole = import_files(tmp_path / "a", [written(tmp_path / "a.parquet", ROWS)])
    monkeypatch.setattr(parquet, "LARGE_BATCH_ROWS", 4)
    cut = import_files(tmp_path / "b", [written(tmp_path / "b.parquet", ROWS, row_group_size=3)])
    lines = (json.dumps(row | {"geometry": shapely.from_wkb(row["geometry"]).wkt}) for row in ROWS)
    (tmp_path / "c.jsonl").write_text("\n".join(lines))
    assert whole == cut == import_files(tmp_path / "c", [tmp_path / "c.jsonl"])
    assert whole.read == {"overture": {"places": 12}}
    places = replaymap.open(tmp_path / "b").places
    assert len(replaymap.open(tmp_path / "b").manifest.tables["places"].files) > 1
    assert places.get("overture:11").names == {"alt_name": "S;S", "brand": "Chain"}
    assert places.get("overture:11").tags == {"category": "asian_art_museum", "phone": "+1"}
    assert places.get("overture:0").category == "amenity=bar"
    assert places.get("overture:0").address_line == "0 Main St"


def test_a_place_of_worship_keeps_its_religion(tmp_path):
    religions = {
        "baptist_church": "christian",
        "muslim_place_of_worship": "muslim",
        "synagogue": "jewish",
        "religious_organization": None,
        "jewish_restaurant": None,
    }
    rows = [ROWS[0] | {"id": name, "categories": {"primary": name}} for name in religions]
    import_files(tmp_path / "s", [written(tmp_path / "a.parquet", rows)])
    places = replaymap.open(tmp_path / "s").places
    assert {place.id: place.tags.get("religion") for place in places} == religions


def test_an_area_keeps_its_places_and_rows_that_are_none_are_counted(tmp_path, caplog):
    rows = [*ROWS, ROWS[0] | {"id": "nowhere", "geometry": None}]
    path = written(tmp_path / "a.parquet", rows)
    import_files(tmp_path / "a", [path], area=Area.parse("1.5,0,3.5,2"))
    assert sorted(place.id for place in replaymap.open(tmp_path / "a").places) == ["2", "3"]
    assert "left out 1 without a name or a position" in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": None}, "row 13: .* no id"),
        ({"geometry": struct.pack("<BIdd", 1, 1, 0.0, 91.0)}, "row 13: latitude 91"),
        ({"geometry": b"junk"}, "row 13"),
    ],
)
def test_a_bad_row_is_named(tmp_path, change, cause):
    path = written(tmp_path / "a.parquet", [*ROWS, ROWS[0] | change], row_group_size=5)
    with pytest.raises(InputError, match=cause):
        import_files(tmp_path / "a", [path])


@pytest.mark.parametrize(
    ("categories", "tag"),
    [
        (["church_cathedral"], "amenity=place_of_worship"),
        (["art_museum"], "tourism=museum"),
        (["college_university"], "amenity=university"),
        (["metro_station"], "station=subway"),
        (["aquatic_pet_store"], "shop=pet"),
        (["salad_bar", "casual_eatery", "food_and_drink"], "amenity=fast_food"),
        (["spaceport"], ""),
    ],
)
def test_a_category_is_known_by_its_group_or_its_last_words(categories, tag):
    assert tag_of(categories) == tag
