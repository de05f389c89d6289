import random

import osmium
import pytest

from replaymap.errors import InputError
from replaymap.sources.osm import pbf
from replaymap.sources.osm.extract import read_osm
from tests.sources.test_osm import TOWN, node, way


def rows_in(path):
    return {(type(row), row.id): row for row in read_osm(path)}


def converted(folder, objects, options=""):
    """An XML file, and the PBF file that osmium makes of it."""
    xml, path = folder / "a.osm", folder / "a.osm.pbf"
    xml.write_text(f'<osm version="0.6">{"".join(objects)}</osm>')
    with osmium.SimpleWriter(osmium.io.File(str(path), f"pbf{options}")) as writer:
        osmium.apply(osmium.io.Reader(str(xml)), writer)
    return xml, path


@pytest.mark.parametrize(
    "options",
    [
        "",
        ",pbf_dense_nodes=false",
        ",pbf_compression=none,add_metadata=false",
        ",pbf_compression=lz4",
    ],
)
def test_every_layout_gives_the_rows_of_the_xml(tmp_path, options):
    xml, path = converted(tmp_path, TOWN, options)
    assert rows_in(path) == rows_in(xml)


def test_the_order_of_elements_and_the_size_of_batches_make_no_difference(tmp_path, monkeypatch):
    xml, path = converted(tmp_path, random.Random(0).sample(TOWN, len(TOWN)))
    monkeypatch.setattr(pbf, "BATCH", 1)
    assert rows_in(path) == rows_in(xml)


def test_empty_and_repeated_tags_are_read_as_in_xml(tmp_path):
    twice = node(1, -1, -1, shop="gift", name="", cuisine="a", level="2").replace(
        "level", "cuisine"
    )
    xml, path = converted(tmp_path, [twice, node(2, -1, -1.1), node(3, -1, -1.2, shop="art")])
    rows = rows_in(path)
    assert rows == rows_in(xml)
    assert [row.tags for row in rows.values()] == [{"cuisine": "2"}, {}]


def test_any_text_is_kept_and_ways_without_a_line_are_skipped(tmp_path):
    name, made = "a,b=c %20% \n😀@", osmium.osm.mutable

    def written(path, far):
        with osmium.SimpleWriter(str(path)) as writer:
            writer.add_node(made.Node(id=1, location=(9, 47), tags={"shop": "gift", "name": name}))
            writer.add_node(made.Node(id=2, location=far))
            for number, nodes in enumerate(([1, 2, 9], [], [1, 1]), 1):
                writer.add_way(made.Way(id=number, nodes=nodes, tags={"highway": "primary"}))
        return path

    rows = read_osm(written(tmp_path / "odd.osm.pbf", (9.1, 47)))
    assert {(row.id, row.name) for row in rows} == {("N1", name), ("W1", "")}
    with pytest.raises(InputError, match="invalid location"):
        list(read_osm(written(tmp_path / "off.osm.pbf", (200, 95))))


def test_ways_without_any_node_are_reported(tmp_path):
    with pytest.raises(InputError, match="1 without a geometry"):
        rows_in(converted(tmp_path, [way(1, [1, 2], highway="primary")])[1])


def test_a_history_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="history file"):
        rows_in(converted(tmp_path, TOWN, ",history=true")[1])


def test_tags_that_repeat_a_long_text_too_often_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pbf, "MAX_TAG_BYTES", 10_000)
    nodes = [node(number, 1, 1, shop="gift", name="x" * 200) for number in range(1, 60)]
    with pytest.raises(InputError, match="tags"):
        rows_in(converted(tmp_path, nodes)[1])


@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused(tmp_path):
    path = converted(tmp_path, TOWN, ",pbf_compression=none,add_metadata=false")[1]
    whole, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(40):
        content = bytearray(whole)
        content[rng.randrange(len(whole))] = rng.randrange(256)
        path.write_bytes(content)
        try:
            rows_in(path)
        except InputError:
            refused += 1
    assert 5 < refused < 40
