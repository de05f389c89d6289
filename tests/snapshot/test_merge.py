import hypothesis
import pytest
from hypothesis import strategies as st

from replaymap.core.records import Place
from replaymap.snapshot.commit import commit, commit_shards
from replaymap.snapshot.manifest import Folder
from replaymap.snapshot.verify import verify

PLACES = st.builds(
    Place,
    origin=st.sampled_from(["osm", "overture"]),
    id=st.sampled_from("123"),
    name=st.sampled_from(["", "Cafe", "Deli"]),
    category=st.sampled_from(["", "amenity=cafe"]),
)
SHARDS = st.lists(st.lists(PLACES, max_size=4), min_size=2, max_size=4)
TAGS_IN_ANOTHER_ORDER = [
    [],
    [Place("osm", "1", tags={"website": "w"})],
    [Place("osm", "1", tags={"phone": "1", "website": "w"})],
]
ORIGIN_SHARED_WITH_AN_UPDATE = [
    [Place("osm", "1")],
    [Place("overture", "1", "Cafe")],
    [Place("osm", "2"), Place("overture", "1", "Deli")],
]


@hypothesis.settings(max_examples=25)
@hypothesis.given(SHARDS)
@hypothesis.example(TAGS_IN_ANOTHER_ORDER)
@hypothesis.example(ORIGIN_SHARED_WITH_AN_UPDATE)
@pytest.mark.slow
def test_shards_give_the_version_that_one_commit_would(tmp_path_factory, shards):
    root, (stored, *shards) = tmp_path_factory.mktemp("merge"), shards
    for number, rows in enumerate(shards):
        commit(root / str(number), rows)
    commit(root / "joined", stored)
    folders = [Folder(root / str(number)) for number in range(len(shards))]
    joined = commit_shards(root / "joined", folders, message="")
    whole = commit(root / "whole", [row for rows in (stored, *shards) for row in rows])
    assert joined.version == whole.version
    assert verify(root / "joined") == []
