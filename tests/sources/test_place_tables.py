import json
import math
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

import replaymap
from replaymap.core.records import Place
from replaymap.geo.datum import Datum, convert, to_gcj02
from replaymap.geo.point import Box, Point
from replaymap.providers.amap.places import read_poi

CAFE = Place(
    "shops",
    "7",
    name="Regatta",
    lat=60.18,
    lon=24.91,
    category="amenity=cafe",
    names={"name:ru": "Регата"},
    address={"road": "Merikannontie", "postcode": "00260", "country_code": "fi"},
    tags={"phone": "123", "seats": "20"},
)
FIELDS = {
    "Name": "Regatta",
    "name:ru": "Регата",
    "Type": "Café",
    "Street": "Merikannontie",
    "Zip": "00260",
    "Country": "FI",
    "Tel": "123",
    "Seats": 20,
}
POINT = {"type": "Point", "coordinates": [24.91, 60.18]}
FEATURE = {"type": "Feature", "id": 7, "geometry": POINT, "properties": FIELDS}
WKB = shapely.Point(24.91, 60.18).wkb


@pytest.fixture
def imported(cli, tmp_path):
    """Imports text, or rows as Parquet. The result has the snapshot's `places`."""

    def run(name, content, *flags, geo=None):
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        else:
            table = content if isinstance(content, pa.Table) else pa.Table.from_pylist(content)
            metadata = {"geo": json.dumps(geo)} if geo else None
            pq.write_table(table.replace_schema_metadata(metadata), tmp_path / name)
        result = cli("import", tmp_path / "snap", tmp_path / name, *flags)
        if result.status == 0:
            result.snapshot = replaymap.open(tmp_path / "snap")
            result.places = sorted(result.snapshot.places, key=lambda place: place.name)
        return result

    return run


def csv(fields, separator=","):
    return separator.join(fields) + "\n" + separator.join(map(str, fields.values()))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("shops.csv", csv(FIELDS | {"ID": 7, "Latitude": 60.18, "Longitude": 24.91})),
        ("shops.csv", "Shops\n\n" + csv(FIELDS | {"id": 7, "y": "60,18", "x": "24,91"}, ";")),
        ("shops.tsv", csv(FIELDS | {"id": 7, "WKT": "POINT (24.91 60.18)"}, "\t")),
        ("shops.jsonl", json.dumps(FIELDS | {"id": 7, "lat": 60.18, "lng": "24.91"})),
        ("shops.geojson", json.dumps({"type": "FeatureCollection", "features": [FEATURE]})),
        ("shops.json", json.dumps({"features": [FEATURE], "type": "FeatureCollection"}, indent=1)),
        ("shops.geojsonseq", f"\x1e{json.dumps(FEATURE)}\n"),
        ("shops.parquet", [FIELDS | {"id": 7, "geometry": WKB}]),
        ("shops.parquet", [FIELDS | {"id": 7, "geometry": {"x": 24.91, "y": 60.18}}]),
    ],
    ids=range(9),
)
def test_each_format_gives_the_same_place(imported, name, content):
    assert imported(name, content).places == [CAFE]


def test_an_outline_gives_a_point_inside_it_and_osm_tags_a_category(imported):
    park = {"name": "Park", "leisure": "park", "shape": shapely.box(0, 0, 2, 1).wkb}
    geo = {"primary_column": "shape", "columns": {"shape": {"encoding": "WKB"}}}
    [place] = imported("parks.parquet", [park], geo=geo).places
    assert (place.point, place.extent) == (Point(0.5, 1), Box(0, 0, 1, 2))
    assert (place.category, place.tags) == ("leisure=park", {})


def test_rows_without_ids_keep_their_identity_in_any_order(imported):
    first = imported("a.csv", "name,lat,lon\nA,0,0\nA,1,1\nTotal,,\n")
    assert len(first.places) == 2
    assert "left out 1 without a name or a position" in first.err
    assert "Nothing is new" in imported("a.csv", "name,lat,lon\nA,1,1\nA,0,0\n").out


def test_two_files_with_the_same_ids_lose_nothing(imported):
    imported("north.csv", "id,name,lat,lon\n1,North,1,1")
    assert len(imported("south.csv", "id,name,lat,lon\n1,South,-1,1").places) == 2


def test_gcj02_coordinates_are_converted(imported):
    shifted = to_gcj02(gate := Point(39.9073, 116.3913))
    [place] = imported(
        "a.csv", f"名称,纬度,经度\n天安门,{shifted.lat},{shifted.lon}", "--datum", "gcj02"
    ).places
    assert place.point.distance_m(gate) < 0.01


def test_a_table_is_restricted_until_it_is_given_a_licence(imported):
    assert imported("osm.csv", "name,lat,lon\nA,1,1").snapshot.terms["osm-file"].restricted
    flags = ("--licence", "CC0", "--credit", "The city")
    terms = imported("osm.csv", "name,lat,lon\nA,1,1", *flags).snapshot.terms["osm-file"]
    assert (terms.restricted, terms.licence, terms.credit) == (False, "CC0", "The city")
    assert imported("a.csv", "name,lat,lon\nA,1,1", "--origin", "amap", *flags).refuses(
        "known terms"
    )


@pytest.mark.parametrize(
    "kind",
    [
        {"categories": {"primary": "pizza_restaurant", "alternate": ["bar"]}},
        {"taxonomy": {"primary": "pizza_restaurant", "hierarchy": ["food_and_drink"]}},
    ],
)
def test_overture_places_import_as_published(imported, kind):
    text = pa.string()
    rule = pa.struct({"variant": text, "language": text, "value": text})
    names = pa.array(
        [
            {
                "primary": "Via Tribunali",
                "common": [("ru", "Виа Трибунали")],
                "rules": [{"variant": "short", "value": "VT"}],
            }
        ],
        pa.struct({"primary": text, "common": pa.map_(text, text), "rules": pa.list_(rule)}),
    )
    row = kind | {
        "id": "08f1",
        "geometry": WKB,
        "bbox": {"xmin": 24.9, "xmax": 25.0, "ymin": 60.1, "ymax": 60.2},
        "version": 1,
        "sources": [{"property": "", "dataset": "meta", "record_id": "1"}],
        "confidence": 0.9,
        "websites": None,
        "phones": ["+358"],
        "brand": {"wikidata": None, "names": {"primary": None}},
        "addresses": [{"freeform": "Sofiankatu 4", "locality": "Helsinki", "country": "FI"}],
        "operating_status": "permanently_closed",
    }
    table = pa.Table.from_pylist([row]).append_column("names", names)
    result = imported("part-00000.zstd.parquet", table)
    assert result.places == [
        Place(
            "overture",
            "08f1",
            name="Via Tribunali",
            lat=60.18,
            lon=24.91,
            category="amenity=restaurant",
            names={"name:ru": "Виа Трибунали", "short_name": "VT"},
            address={"city": "Helsinki", "country_code": "fi"},
            address_line="Sofiankatu 4, Helsinki",
            closed=True,
            tags={"category": "pizza_restaurant", "phone": "+358"},
        )
    ]
    assert not result.snapshot.terms["overture"].restricted


def test_foursquare_places_import_as_published(imported):
    row = {
        "fsq_place_id": "4e1e",
        "name": "Regatta",
        "latitude": 60.18,
        "longitude": 24.91,
        "address": "Merikannontie 8",
        "locality": "Helsinki",
        "country": "FI",
        "date_refreshed": "2024-01-01",
        "date_closed": None,
        "tel": "123",
        "fsq_category_labels": ["Dining and Drinking > Cafe, Coffee, and Tea House > Coffee Shop"],
        "geom": WKB,
    }
    closed = row | {"fsq_place_id": "5", "name": "Shut", "date_closed": "2020-01-01"}
    unplaced = row | {"fsq_place_id": "6", "latitude": None, "longitude": None, "geom": None}
    result = imported("places-00000.parquet", [row, closed, unplaced])
    assert [(place.key, place.category, place.closed) for place in result.places] == [
        ("foursquare:4e1e", "amenity=cafe", False),
        ("foursquare:5", "amenity=cafe", True),
    ]
    assert result.places[0].tags == {"phone": "123", "category": "Coffee Shop"}
    assert result.snapshot.terms["foursquare"].licence == "Apache 2.0"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "name,city\nA,Oslo", "has no place: a row needs a name, and lat and lon"),
        (
            "a.csv",
            "id,name,lat,lon\n1,A,1,1\n1,B,2,2",
            "line 3: an earlier row of the origin a has the id 1",
        ),
        ("a.csv", "name,x,y\nA,385000,6672000", "line 2: lat 6672000 is not within ±90"),
        ("a.csv", "name,wkt\nA,POINT (", "line 2: the geometry can't be read"),
        ("a.geojson", '{"type": "FeatureCollection", "features": [', "is not GeoJSON"),
        ("a.geojson", json.dumps(FEATURE | {"geometry": {"type": "Point"}}), "feature 1: the geom"),
        (
            "a.geojson",
            json.dumps(FEATURE | {"crs": {"properties": {"name": "EPSG:3067"}}}),
            "degrees",
        ),
        ("a.parquet", "PAR1", "not a readable Parquet"),
    ],
    ids=range(8),
)
def test_a_bad_table_is_refused_in_one_line(imported, name, content, cause):
    assert imported(name, content).refuses(cause)


def test_files_of_one_origin_can_not_take_each_other_s_ids(tmp_path, cli):
    for city in ("helsinki", "espoo"):
        (tmp_path / f"shops.{city}.csv").write_text(f"id,name,lat,lon\n1,{city},60,24")
    result = cli("import", tmp_path / "snap", *tmp_path.glob("*.csv"), "--origin", "shops")
    assert result.refuses("the id 1 too")


def test_a_name_is_the_same_place_however_its_accents_were_saved(tmp_path, cli):
    (tmp_path / "a.csv").write_text("name,lat,lon\nCaf\u00e9,1,2\nCafe\u0301\0,1,2")
    cli("import", tmp_path / "snap", tmp_path / "a.csv")
    assert [place.name for place in replaymap.open(tmp_path / "snap").places] == ["Caf\u00e9"]


def test_an_area_s_extent_changes_datum_with_its_point(tmp_path, cli):
    (tmp_path / "a.csv").write_text('name,wkt\nGate,"LINESTRING (116.397 39.908, 116.398 39.909)"')
    cli("import", tmp_path / "snap", tmp_path / "a.csv", "--datum", "gcj02")
    (place,) = replaymap.open(tmp_path / "snap").places
    assert place.lon < 116.393
    assert place.point in place.extent


def test_nan_in_geojson_is_named_with_its_line(tmp_path, cli):
    (path := tmp_path / "a.geojson").write_text('{"type": "Feature",\n"properties": {"a": NaN}}')
    assert cli("import", tmp_path / "snap", path).refuses("line 2: JSON has null, but no NaN")


GATE = Point(39.9073, 116.3913)


@pytest.mark.parametrize("datum", Datum)
def test_a_table_in_china_needs_a_datum(imported, datum):
    shown = convert(GATE, Datum.WGS84, datum)
    table = f"name,lat,lon\nGate,{shown.lat},{shown.lon}"
    assert imported("a.csv", table).refuses("line 2: this place is in China")
    stated = table.replace("lon\n", "lon,datum\n") + f",{datum}"
    imported("a.csv", table, "--datum", datum)
    assert [p.point.distance_m(GATE) < 0.01 for p in imported("b.csv", stated).places] == [True] * 2
    other = "gcj02" if datum == "wgs84" else "wgs84"
    assert imported("c.csv", stated, "--datum", other).refuses(f"the file says {datum}")


def test_geojson_in_china_is_wgs84_by_its_format(imported):
    point = {"type": "Point", "coordinates": [GATE.lon, GATE.lat]}
    assert imported("a.geojson", json.dumps(FEATURE | {"geometry": point})).places[0].point == GATE


POI = {
    "id": "B0TEST0009",
    "name": "示例面馆",
    "type": "餐饮服务;中餐厅;中餐厅",
    "typecode": "050100",
    "address": "示例路1号",
    "location": "121.470000,31.220000",
    "tel": [],
    "pname": "上海市",
    "cityname": "上海市",
    "adname": "黄浦区",
}
IN_A_SPREADSHEET = POI | {"typecode": 50100, "location": f'"{POI["location"]}"'}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([POI], indent=1)),
        ("a.json", json.dumps({"status": "1", "pois": [POI]}, indent=1)),
        ("a.jsonl", json.dumps({"pois": [POI]}) + '\n{"pois": []}'),
        ("a.csv", csv(IN_A_SPREADSHEET)),
    ],
    ids=range(4),
)
def test_amap_s_pois_give_the_place_that_a_recording_would(imported, name, content):
    result = imported(name, content)
    assert result.places == [read_poi(POI)]
    assert result.snapshot.terms["amap"].restricted


def test_amap_s_columns_need_a_datum_once_the_location_is_split(imported):
    table = csv({k: v for k, v in POI.items() if k != "location"} | {"lon": 121.47, "lat": 31.22})
    assert imported("a.csv", table).refuses("--datum")
    assert imported("a.csv", table, "--datum", "gcj02").places == [read_poi(POI)]


def test_overpass_turbo_s_properties_are_osm_tags(imported):
    tags = {"@id": "node/1", "name": "Oulu", "place": "city", "postal_code": "1"}
    named = FEATURE | {"id": "node/1", "properties": tags | {"addr:postcode": "2"}}
    unnamed = FEATURE | {"id": "way/1", "properties": {"@id": "way/1", "place": "islet"}}
    collection = {"type": "FeatureCollection", "features": [named, unnamed]}
    [place] = imported("export.geojson", json.dumps(collection)).places
    assert (place.id, place.category, place.address) == ("node/1", "place=city", {"postcode": "2"})


def test_a_column_and_an_encoding_can_be_named(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("店,lat,latitude,lon\n面馆,1,2,3", "gb18030")
    command = ("import", tmp_path / "snap", path, "--column", "name=店")
    assert cli(*command).refuses("--encoding")
    assert cli(*command, "--encoding", "gb18030").refuses("--column lat=latitude")
    cli(*command, "--encoding", "gb18030", "--column", "lat=latitude")
    assert [(p.name, p.lat) for p in replaymap.open(tmp_path / "snap").places] == [("面馆", 2)]


def xy(*points):
    return [{"x": float(x), "y": float(y)} for x, y in points]


@pytest.mark.parametrize(
    ("encoding", "cell", "empty"),
    [
        ("point", xy((1, 1))[0], xy((math.nan, math.nan))[0]),
        ("linestring", xy((0, 0), (1, 1), (2, 2)), []),
        ("multipolygon", [[xy((0, 0), (2, 0), (2, 2), (0, 2), (0, 0))]], []),
    ],
)
def test_geoparquet_s_native_encodings_are_read(imported, encoding, cell, empty):
    rows = [{"name": "A", "geometry": cell}, {"name": "B", "geometry": empty}]
    result = imported("a.parquet", rows, geo={"columns": {"geometry": {"encoding": encoding}}})
    assert [place.point for place in result.places] == [Point(1, 1)]
    assert "left out 1" in result.err


# Tokyo's old datum lies 12 seconds of arc, about 460 m, from WGS-84.
OLD_TOKYO, TOKYO = shapely.Point(139.77, 35.68), Point(35.68324, 139.76677)
# Web Mercator's x is the longitude in radians times the equator's radius.
MERCATOR, EQUATOR = shapely.Point(6_378_137, 0), Point(0, math.degrees(1))
PROJECTED = [(4301, OLD_TOKYO, TOKYO), (3857, MERCATOR, EQUATOR)]


class GeoArrowWkb(pa.ExtensionType):
    """Makes pyarrow write Parquet's own GEOMETRY type."""

    def __init__(self, crs):
        self.crs = crs
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps({"crs": self.crs}).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls(json.loads(serialized)["crs"])


@pytest.mark.parametrize(("code", "point", "right"), PROJECTED)
def test_a_file_s_crs_is_honoured(imported, code, point, right):
    projjson = pyproj.CRS(code).to_json_dict()
    geo = {"columns": {"geometry": {"crs": projjson}}}
    imported("a.parquet", [{"name": "A", "geometry": point.wkb}], geo=geo)
    for name, crs in {"b": f"EPSG:{code}", "c": projjson}.items():
        column = GeoArrowWkb(crs).wrap_array(pa.array([point.wkb]))
        imported(f"{name}.parquet", pa.table({"name": ["B"], "shape": column}))
    crs = {"properties": {"name": f"urn:ogc:def:crs:EPSG::{code}"}}
    feature = FEATURE | {"crs": crs, "geometry": point.__geo_interface__}
    places = imported("d.geojson", json.dumps(feature)).places
    assert [place.point.distance_m(right) < 15 for place in places] == [True] * 4


def write_layer(path, name, point, crs, **options):
    pyogrio = pytest.importorskip("pyogrio")
    table = pa.table({"NAME": [name], "geometry": [point.wkb]})
    with warnings.catch_warnings(action="ignore"):
        pyogrio.write_arrow(
            table, path, geometry_name="geometry", geometry_type="Point", crs=crs, **options
        )


@pytest.mark.parametrize(("code", "point", "right"), PROJECTED)
def test_shapefiles_and_every_layer_of_a_geopackage_import(cli, tmp_path, code, point, right):
    (folder := tmp_path / "gis").mkdir()
    write_layer(folder / "a.shp", "Café", point, f"EPSG:{code}")
    for layer in ("Inn", "Mill"):
        write_layer(folder / "b.gpkg", layer, point, f"EPSG:{code}", layer=layer)
    assert "left out" not in cli("import", tmp_path / "snap", folder).err
    places = replaymap.open(tmp_path / "snap").places
    assert {p.name for p in places if p.point.distance_m(right) < 15} == {"Café", "Inn", "Mill"}


def test_nothing_is_guessed_of_a_bare_shapefile(cli, tmp_path):
    write_layer(
        tmp_path / "a.shp", "天安门", shapely.Point(GATE.lon, GATE.lat), None, encoding="GBK"
    )
    (tmp_path / "a.cpg").unlink()
    command = ("import", tmp_path / "snap", tmp_path / "a.shp")
    assert cli(*command).refuses("--encoding")
    assert cli(*command, "--encoding", "gbk").refuses("--datum")
    cli(*command, "--encoding", "gbk", "--datum", "wgs84")
    assert [place.name for place in replaymap.open(tmp_path / "snap").places] == ["天安门"]
