"""Synthetic places in the schema of Overture's releases, made from the words of real ones.

A row copies a real place's category, brand and the gaps in its fields, and lies near a real town.
Its name and street keep the real one's common words, and draw the others anew from all the
samples' words and the gazetteer's names, by Zipf's law. So most names occur once, as real ones do.
"""

import random
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from replaymap.geo import gazetteer

GROUP_ROWS = 20_000
_GROUP_TOWNS = 200
_COMMON = 20


class Generator:
    """`samples` is a folder of real Parquet files. The first has every column of a release."""

    def __init__(self, samples: Path) -> None:
        tables = [pq.read_table(path) for path in sorted(samples.glob("places-*.parquet"))]
        self.schema = tables[0].schema
        rows = [row for table in tables for row in table.to_pylist()]
        self._real = pa.Table.from_pylist(rows, self.schema).to_batches()[0]
        self._names = [row["names"]["primary"] for row in rows]
        self._streets = [(row["addresses"] or [{}])[0].get("freeform") or "" for row in rows]
        counts = Counter(word for text in self._names + self._streets for word in text.split())
        self._common = {word for word, count in counts.items() if count >= _COMMON}
        self._towns = [entry for entry in gazetteer.entries() if entry.kind == "town"]
        self._towns.sort(key=lambda town: (town.country_code, town.lon))
        others = sorted({word for town in self._towns for word in town.name.split()})
        random.Random(0).shuffle(others)
        own = [word for word, _ in counts.most_common() if word not in self._common]
        self._words = np.array([word for word in own + others if word.isalpha()], object)

    def group(self, number: int) -> pa.RecordBatch:
        """A row group. Its places are in neighbouring towns, as a release is sorted by position."""
        rng = np.random.default_rng(number)
        chosen = rng.integers(len(self._real), size=GROUP_ROWS)
        first = rng.integers(len(self._towns) - _GROUP_TOWNS)
        near = self._towns[first : first + _GROUP_TOWNS]
        sizes = np.array([town.population + 1.0 for town in near])
        towns = [
            near[at] for at in np.sort(rng.choice(len(near), GROUP_ROWS, p=sizes / sizes.sum()))
        ]
        lons = np.clip([town.lon for town in towns] + rng.normal(0, 0.02, GROUP_ROWS), -180, 180)
        lats = [town.lat for town in towns] + rng.normal(0, 0.02, GROUP_ROWS)
        words = self._drawn_words(rng)
        numbers = iter(rng.integers(1, 3000, 20 * GROUP_ROWS).astype(str).tolist())

        def varied(text: str) -> str:
            return " ".join(
                next(numbers) if word.isdecimal() else word if word in self._common else next(words)
                for word in text.split()
            )

        names = [varied(self._names[at]) for at in chosen]
        addresses = [
            [
                {
                    "freeform": varied(self._streets[at]) or None,
                    "locality": town.name,
                    "postcode": f"{int(abs(town.lat) * 997) + at % 20:05}",
                    "region": town.state[:2].upper(),
                    "country": town.country_code.upper(),
                }
            ]
            for at, town in zip(chosen, towns, strict=True)
        ]
        sites = [[f"https://www.{re.sub(r'[^a-z]', '', name.lower())}.com/"] for name in names]
        phones = [[f"+{digits}"] for digits in rng.integers(10**10, 10**11, GROUP_ROWS)]
        edges = zip(("xmin", "xmax", "ymin", "ymax"), (lons, lons, lats, lats), strict=True)
        made: dict[str, Any] = {
            "id": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in names],
            "geometry": shapely.to_wkb(shapely.points(lons, lats)),
            "names": [{"primary": name} for name in names],
            "addresses": addresses,
            "websites": sites,
            "phones": phones,
        }
        columns = dict(zip(self.schema.names, self._real.take(chosen).columns, strict=True))
        for name, values in made.items():
            made_column = pa.array(values, columns[name].type)
            columns[name] = pc.if_else(columns[name].is_valid(), made_column, None)
        columns["bbox"] = pa.record_batch(dict(edges)).to_struct_array()
        return pa.record_batch(columns).cast(self.schema)

    def _drawn_words(self, rng: np.random.Generator) -> Iterator[str]:
        low, high = np.log(_COMMON * 10), np.log(len(self._words) + _COMMON * 10)
        ranks = np.exp(rng.uniform(low, high, 30 * GROUP_ROWS)).astype(int) - _COMMON * 10
        return iter(self._words[ranks.clip(0, len(self._words) - 1)].tolist())


def write_places(samples: Path, path: Path, groups: range) -> None:
    generator = Generator(samples)
    with pq.ParquetWriter(path, generator.schema, compression="zstd") as writer:
        for number in groups:
            writer.write_batch(generator.group(number))
