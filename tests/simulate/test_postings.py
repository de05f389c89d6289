import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.simulate import compressed_lists, posting_lists, postings, postings_writer
from replaymap.simulate.compressed_lists import Bitmap, DeltaBlocks
from replaymap.tabular.cells import Cells


def stored(numbers, codec=None):
    plain = np.array(sorted(numbers), np.uint32)
    return codec(codec.encoded(plain), len(plain)) if codec else plain


lists = st.tuples(
    st.sets(st.integers(0, 150), min_size=1, max_size=120),
    st.sampled_from([None, Bitmap, DeltaBlocks]),
)


@given(st.lists(st.lists(lists, min_size=1, max_size=10), min_size=1, max_size=3))
def test_intersection_equals_that_of_sets(clauses):
    arrays = [[stored(*one) for one in clause] for clause in clauses]
    found = [number for batch in posting_lists.intersection(arrays, 2) for number in batch.tolist()]
    unions = (set().union(*(numbers for numbers, _ in clause)) for clause in clauses)
    assert found == sorted(set.intersection(*unions))


@pytest.mark.parametrize("codec", [None, Bitmap, DeltaBlocks])
@pytest.mark.parametrize("first_batch", [100, 1 << 32])
def test_long_lists_intersect_alike_whether_they_are_sorted_together_or_looked_up(
    codec, first_batch
):
    threes, fives, rare, evens = (stored(range(0, 90_000, n), codec) for n in (3, 5, 701, 2))
    batches = posting_lists.intersection([[threes], [evens, rare], [fives]], first_batch)
    found = [number for batch in batches for number in batch.tolist()]
    assert found == [n for n in range(0, 90_000, 15) if n % 2 == 0 or n % 701 == 0]


@pytest.mark.parametrize("codec", [Bitmap, DeltaBlocks])
@given(
    gaps=st.lists(st.sampled_from([1, 1, 1, 7, 65_535, 65_536, 200_000]), min_size=1, max_size=90),
    data=st.data(),
)
def test_a_compressed_list_has_its_numbers_and_no_others(codec, gaps, data):
    numbers = (np.cumsum(gaps) - 1).tolist()
    listed = stored(numbers, codec)
    asked = [posting_lists.NO_NUMBER, 0, *(abs(n + step) for n in numbers for step in (-1, 0, 1))]
    asked.sort()
    assert listed.has(np.array(asked, np.uint32)).tolist() == [n in numbers for n in asked]
    some = sorted(data.draw(st.sets(st.sampled_from(asked))))
    shared = posting_lists.common(np.array(some, np.uint32), listed)
    assert shared.tolist() == [n for n in some if n in numbers]
    start, end = sorted(data.draw(st.tuples(st.sampled_from(asked), st.sampled_from(asked))))
    assert listed.between(start, end).tolist() == [n for n in numbers if start <= n < end]


@pytest.mark.parametrize(("step", "bytes_each"), [(1, 0.13), (15, 1.88), (60_000, 2.13)])
def test_a_long_list_takes_about_half_of_its_bytes_at_most(step, bytes_each):
    numbers = np.arange(20_000, dtype=np.uint32) * step
    assert compressed_lists.compressed(numbers).nbytes < bytes_each * len(numbers)


@pytest.mark.parametrize("shortest_compressed", [9, 1000])
@pytest.mark.parametrize(
    ("scale", "short_values"), [(1, 1 << 32), (1 << 21, 0)], ids=["few", "many"]
)
def test_postings_outlast_being_written_in_chunks(
    tmp_path, monkeypatch, scale, short_values, shortest_compressed
):
    monkeypatch.setattr(compressed_lists, "SHORTEST_COMPRESSED", shortest_compressed)
    monkeypatch.setattr(postings_writer, "_MERGED_AT_ONCE", 7)
    monkeypatch.setattr(postings_writer, "_SHORT_VALUES", short_values)
    writer, steps = postings_writer.PostingsWriter(tmp_path / "divisors"), [*range(1, 9), 60]
    terms = {step: postings.term("d", str(step)) for step in range(70)}
    for first in range(0, 50, 10):
        pairs = [(n, terms[d]) for n in range(10) for d in steps if (first + n) % d == 0] * 2
        rows, own = zip(*pairs, strict=True)
        writer.add(
            postings_writer.run_of([Cells(np.array(rows), pa.array(own, pa.uint64()))]), first
        )
    writer.finish(np.arange(50, dtype=np.uint32)[::-1] * scale)
    lists = postings.Postings(tmp_path / "divisors").lists(terms.values())
    expected = [sorted(range(49 * scale, -1, -step * scale)) for step in steps]
    assert [posting_lists.decoded(one).tolist() for one in lists] == expected
