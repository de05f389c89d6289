import bz2
import gzip
import json

import pytest

from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.sources.osm.extract import read_osm

RING = [(60.17, 24.944), (60.171, 24.944), (60.171, 24.945), (60.17, 24.944)]
REFS = [1, 2, 3, 1]
MUSEUM = {"tourism": "museum", "name": "Ateneum"}
TAGS = '<tag k="tourism" v="museum"/><tag k="name" v="Ateneum"/>'
CAFE = '<node id="7" lat="60" lon="25"><tag k="amenity" v="cafe"/><tag k="name" v="Cafe"/></node>'


def nodes(sign=""):
    return "".join(
        f'<node id="{sign}{n}" lat="{lat}" lon="{lon}"/>'
        for n, (lat, lon) in enumerate(RING[:3], 1)
    )


def refs(sign=""):
    return "".join(f'<nd ref="{sign}{n}"/>' for n in REFS)


def xml(body):
    return f'<osm version="0.6">{body}</osm>'


def overpass(*items, **fields):
    return json.dumps({"version": 0.6, "elements": items, **fields})


@pytest.fixture
def read(tmp_path):
    def rows(content, name=None):
        path = tmp_path / (name or ("a.json" if content.startswith("{") else "a.osm"))
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_osm(path))

    return rows


def test_out_geom_gives_what_a_way_with_its_nodes_does(read):
    plain = read(xml(f'{nodes()}<way id="5">{refs()}{TAGS}</way>'))
    assert [row.name for row in plain] == ["Ateneum"] * 2
    inline = "".join(f'<nd ref="9" lat="{lat}" lon="{lon}"/>' for lat, lon in RING)
    assert read(xml(f'<way id="5">{inline}{TAGS}</way>')) == plain
    way = {"type": "way", "id": 5, "nodes": REFS, "tags": MUSEUM}
    corners = [{"lat": lat, "lon": lon} for lat, lon in RING]
    assert read(overpass(way | {"geometry": corners})) == plain
    skeleton = [{"type": "node", "id": n, **corner} for n, corner in enumerate(corners[:3], 1)]
    assert read(overpass(way, *skeleton, {"type": "way", "id": 5, "nodes": REFS})) == plain


def test_a_relation_takes_the_geometry_of_its_members(read):
    inline = "".join(f'<nd lat="{lat}" lon="{lon}"/>' for lat, lon in RING)
    member = f'<member type="way" ref="5" role="outer">{inline}</member>'
    kind = '<tag k="type" v="multipolygon"/>'
    *_, place = read(xml(f'<relation id="6">{member}{kind}{TAGS}</relation>'))
    assert (place.id, place.extent.north) == ("R6", 60.171)


@pytest.mark.parametrize("kind", ["way", "relation"])
def test_out_center_gives_a_point(read, kind):
    rows = read(xml(f'<{kind} id="5"><center lat="60.1" lon="24.9"/>{TAGS}</{kind}>'))
    assert (rows[-1].name, rows[-1].lat, rows[-1].extent) == ("Ateneum", 60.1, None)
    item = {"type": kind, "id": 5, "center": {"lat": 60.1, "lon": 24.9}, "tags": MUSEUM}
    assert read(overpass(item)) == rows


def test_a_street_s_centre_is_still_a_street(read):
    tags = {"highway": "residential", "name": "Mill Road"}
    street = {"type": "way", "id": 5, "center": {"lat": 60, "lon": 25}, "tags": tags}
    assert [place.rank for place in read(overpass(street))] == [26]


def test_josm_s_new_objects_are_kept_apart_and_its_deleted_ones_counted(read, caplog):
    def saved(name):
        deleted = CAFE.replace("<node", '<node action="delete"')
        way = f'<way id="-4">{refs("-")}{TAGS.replace("Ateneum", name)}</way>'
        return [row for row in read(xml(nodes("-") + deleted + way)) if isinstance(row, Place)]

    [first], [second] = saved("First"), saved("Second")
    assert (first.name, second.name) == ("First", "Second")
    assert first.id != second.id
    assert "left out 1 marked as deleted" in caplog.text


def test_the_latest_version_of_an_object_counts(read):
    versions = [
        CAFE.replace("<node", f'<node version="{n}"').replace('"Cafe"', f'"v{n}"') for n in (2, 1)
    ]
    assert {row.name for row in read(xml("".join(versions)))} == {"v2"}
    with pytest.raises(InputError, match="1 marked as deleted"):
        read(xml("".join(versions) + '<node id="7" version="3" visible="false"/>'))


def test_what_gives_no_row_is_counted(read, caplog):
    pole = '<node id="8" lat="60" lon="25"><tag k="power" v="pole"/></node>'
    read(xml(f'{CAFE}{pole}<way id="5">{refs()}{TAGS}</way><relation id="6">{TAGS}</relation>'))
    for count in ("1 without a geometry", "1 relations that are not areas", "1 whose tags"):
        assert count in caplog.text


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (xml(f"{CAFE}<remark> runtime error: Query timed out </remark>"), None, "incomplete"),
        (overpass(remark="runtime error: out of memory"), None, "incomplete.*out of memory"),
        (xml(CAFE)[:-6], None, "cut off"),
        (gzip.compress(xml(CAFE).encode())[:-9], "a.osm.gz", "not a readable"),
        (bz2.compress(xml(CAFE).encode())[:-9], "a.osm.bz2", "not a readable"),
        (xml("<a>" * 99), None, "nested over 64"),
    ],
    ids=range(6),
)
def test_an_incomplete_or_damaged_download_is_refused(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_bzip2_may_have_several_streams(read):
    text = xml(CAFE).encode()
    assert read(bz2.compress(text[:30]) + bz2.compress(text[30:]), "a.osm.bz2") == read(xml(CAFE))


def test_a_decompression_bomb_is_refused(read):
    with pytest.raises(InputError, match="decompresses to over"):
        read(gzip.compress(b"<osm>") + gzip.compress(b" " * 2**20) * 70, "a.osm.gz")
    # A block's header, then a block that declares 16 MB.
    block = b"\0\0\0\x0b\x0a\x07OSMData\x18\x07" + b"\x10\x80\x80\x80\x08\x1a\0"
    with pytest.raises(InputError, match="decompresses to over"):
        read(block * 5, "a.pbf")
