"""Synthetic places in the schema of Overture's releases, made from the words of real ones.

A row copies a real place's category, brand and the gaps in its fields, and lies near a real town.
Its name and street keep the real one's common words, and draw the others anew from all the
samples' words and the gazetteer's names, by Zipf's law. So most names occur once, as real ones do.
"""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from replaymap.geo import gazetteer

GROUP_ROWS = 20_000
_GROUP_TOWNS = 200
_COMMON = 20
_NUMBERS = [str(number) for number in range(1, 3000)]
_A_WORD, _A_NUMBER = -1, -2
_WKB_POINT = np.dtype([("order", "u1"), ("type", "<u4"), ("lon", "<f8"), ("lat", "<f8")])


class Generator:
    """`samples` is a folder of real Parquet files. The first has every column of a release."""

    def __init__(self, samples: Path) -> None:
        tables = [pq.read_table(path) for path in sorted(samples.glob("places-*.parquet"))]
        self.schema = tables[0].schema
        rows = [row for table in tables for row in table.to_pylist()]
        self._real = pa.Table.from_pylist(rows, self.schema).to_batches()[0]
        names = [row["names"]["primary"] for row in rows]
        streets = [(row["addresses"] or [{}])[0].get("freeform") or "" for row in rows]
        counts = Counter(word for text in names + streets for word in text.split())
        common = [word for word, count in counts.items() if count >= _COMMON]
        towns = [entry for entry in gazetteer.entries() if entry.kind == "town"]
        towns.sort(key=lambda town: (town.country_code, town.lon))
        others = sorted({word for town in towns for word in town.name.split()})
        random.Random(0).shuffle(others)
        own = [word for word, count in counts.most_common() if count < _COMMON]
        drawn = [word for word in own + others if word.isalpha()]
        self._drawn_count, self._words = len(drawn), pa.array(drawn + _NUMBERS + common)
        self._letters = pc.replace_substring_regex(pc.utf8_lower(self._words), "[^a-z]", "")
        kept = {word: at for at, word in enumerate(common, len(drawn) + len(_NUMBERS))}
        self._names, self._streets = (_patterns(texts, kept) for texts in (names, streets))
        self._towns = pa.record_batch(
            {
                "lat": [town.lat for town in towns],
                "lon": [town.lon for town in towns],
                "size": [town.population + 1.0 for town in towns],
                "locality": [town.name for town in towns],
                "region": [town.state[:2].upper() for town in towns],
                "country": [town.country_code.upper() for town in towns],
            }
        )

    def group(self, number: int) -> pa.RecordBatch:
        """A row group. Its places are in neighbouring towns, as a release is sorted by position."""
        rng = np.random.default_rng(number)
        chosen = rng.integers(len(self._real), size=GROUP_ROWS)
        near = self._towns.slice(rng.integers(len(self._towns) - _GROUP_TOWNS), _GROUP_TOWNS)
        sizes = near["size"].to_numpy()
        towns = near.take(np.sort(rng.choice(len(near), GROUP_ROWS, p=sizes / sizes.sum())))
        lons = np.clip(towns["lon"].to_numpy() + rng.normal(0, 0.02, GROUP_ROWS), -180, 180)
        lats = towns["lat"].to_numpy() + rng.normal(0, 0.02, GROUP_ROWS)
        names = self._filled(self._names.take(chosen), rng)
        streets = _joined(self._filled(self._streets.take(chosen), rng), self._words, " ")
        postcodes = (abs(towns["lat"].to_numpy()) * 997).astype(int) + chosen % 20
        address = {
            "freeform": pc.if_else(pc.equal(streets, ""), None, streets),
            "locality": towns["locality"],
            "postcode": pc.utf8_lpad(pa.array(postcodes).cast(pa.string()), 5, "0"),
            "region": towns["region"],
            "country": towns["country"],
        }
        sites = ("https://www.", _joined(names, self._letters, ""), ".com/")
        phones = ("+", pa.array(rng.integers(10**10, 10**11, GROUP_ROWS)).cast(pa.string()))
        points = np.rec.fromarrays([*np.ones((2, GROUP_ROWS)), lons, lats], dtype=_WKB_POINT)
        made = {
            "id": _uuids(rng),
            "geometry": _fixed(points),
            "names": _struct({"primary": _joined(names, self._words, " ")}),
            "addresses": _singletons(_struct(address)),
            "websites": _singletons(pc.binary_join_element_wise(*sites, "")),
            "phones": _singletons(pc.binary_join_element_wise(*phones, "")),
        }
        columns = dict(zip(self.schema.names, self._real.take(chosen).columns, strict=True))
        for name, values in made.items():
            rows = pa.array(np.arange(GROUP_ROWS), mask=np.asarray(columns[name].is_null()))
            columns[name] = values.cast(columns[name].type).take(rows)
        columns["bbox"] = _struct({"xmin": lons, "xmax": lons, "ymin": lats, "ymax": lats})
        return pa.record_batch(columns).cast(self.schema)

    def _filled(self, patterns: pa.ListArray, rng: np.random.Generator) -> pa.ListArray:
        words, shift = patterns.values.to_numpy(), _COMMON * 10
        logs = rng.uniform(np.log(shift), np.log(self._drawn_count + shift), len(words))
        drawn = (np.exp(logs).astype(int) - shift).clip(0, self._drawn_count - 1)
        numbers = self._drawn_count + rng.integers(len(_NUMBERS), size=len(words))
        words = np.select([words == _A_WORD, words == _A_NUMBER], [drawn, numbers], words)
        return pa.ListArray.from_arrays(patterns.offsets, words)


def _patterns(texts: list[str], kept: dict[str, int]) -> pa.ListArray:
    """For each word of each text, its number if it is kept, or else what is drawn in its place."""
    return pa.array(
        [_A_NUMBER if word.isdecimal() else kept.get(word, _A_WORD) for word in text.split()]
        for text in texts
    )


def _joined(texts: pa.ListArray, words: pa.Array, separator: str) -> pa.Array:
    lists = pa.ListArray.from_arrays(texts.offsets, words.take(texts.values))
    return pc.binary_join(lists, separator)


def _uuids(rng: np.random.Generator) -> pa.Array:
    digits = np.frombuffer(rng.bytes(16 * GROUP_ROWS).hex().encode(), np.uint8).reshape(-1, 32)
    return _fixed(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))


def _fixed(rows: NDArray[np.generic]) -> pa.Array:
    kind = pa.binary(rows.nbytes // len(rows))
    return pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(rows.tobytes())])


def _struct(fields: dict[str, object]) -> pa.Array:
    return pa.record_batch(fields).to_struct_array()


def _singletons(values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(values) + 1), values)


def write_places(samples: Path, path: Path, groups: range) -> None:
    generator = Generator(samples)
    with pq.ParquetWriter(path, generator.schema, compression="zstd") as writer:
        for number in groups:
            writer.write_batch(generator.group(number))
