"""Photon's JSON dump: Nominatim's places, with their addresses and importance worked out."""

import io
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.files import check_expansion, replacing
from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.sources.left_out import report_left_out
from replaymap.sources.osm import tags as osm_tags
from replaymap.tabular.formats import MAX_LINE_CHARACTERS

_HEADER_TYPE: Final = b'"NominatimDumpFile"'
_RANK_OF_TYPE: Final = {
    "country": ranks.COUNTRY,
    "state": ranks.STATE,
    "county": ranks.COUNTY,
    "city": ranks.CITY,
    "district": ranks.VILLAGE,
    "locality": ranks.NEIGHBOURHOOD,
}
# From small to large. The format's description names two of them otherwise than Photon does.
_ADDRESS_KEYS: Final = {
    "street": "road",
    "neighbourhood": "neighbourhood",
    "locality": "neighbourhood",
    "suburb": "suburb",
    "district": "suburb",
    "city": "city",
    "county": "county",
    "state": "state",
}

_Texts = dict[str, str | list[str]]


class _Line(msgspec.Struct):
    type: str
    content: msgspec.Raw


class _Country(msgspec.Struct):
    country_code: str
    name: _Texts = {}


class _Entry(msgspec.Struct):
    centroid: tuple[float, float]
    object_type: str = ""
    object_id: int = 0
    osm_key: str = "place"
    osm_value: str = "yes"
    address_type: str = ""
    rank_address: int = 0
    importance: float | None = None
    name: _Texts = {}
    housenumber: str = ""
    address: _Texts = {}
    addresslines: list[Any] = []
    extra: dict[str, Any] = {}
    postcode: str = ""
    country_code: str = ""
    bbox: tuple[float, float, float, float] | None = None


def read_photon(path: Path) -> Iterator[Place]:
    """One place for each OpenStreetMap object, with the id that an extract gives it."""
    countries = {code: entry.local_name for code, entry in gazetteer.countries().items()}
    left_out: Counter[str] = Counter()
    for number, text in enumerate(_lines(path), 1):
        try:
            if number == 1 and _HEADER_TYPE not in text:
                raise InputError("this is no dump of Photon's: any other .zst must be unpacked")
            line = msgspec.json.decode(text, type=_Line)
            if line.type == "CountryInfo":
                for country in msgspec.json.decode(line.content, type=list[_Country]):
                    if name := country.name.get("name"):
                        countries[country.country_code.lower()] = _first(name)
            elif line.type == "Place":
                entries = msgspec.json.decode(line.content, type=list[_Entry])
                if entries and entries[0].object_type in ("N", "W", "R"):
                    left_out["further addresses of one object"] += len(entries) - 1
                    yield _place(entries[0], countries)
                else:
                    left_out["that are no OpenStreetMap object, such as postcodes"] += 1
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: not a line of Photon's dump ({error})"
            ) from None
    report_left_out(path, left_out)


def split(path: Path, folder: Path, piece_bytes: int) -> list[Path]:
    """Cuts a dump into smaller ones, since one zstd stream can't be read from its middle."""
    import pyarrow as pa

    lines, pieces = _lines(path), list[Path]()
    head = [next(lines, b"")]
    for first in lines:
        pieces.append(folder / f"{len(pieces)}.jsonl.zst")
        content = bytearray(b"".join(head))
        for line in itertools.chain([first], lines):
            content += line
            if b'"CountryInfo"' in line[:40]:
                head[1:] = [line]
            elif len(content) >= piece_bytes:
                break
        with replacing(pieces[-1]) as file:
            file.write(pa.compress(content, "zstd", asbytes=True))
    return pieces


def _lines(path: Path) -> Iterator[bytes]:
    import pyarrow as pa

    file_bytes, total = path.stat().st_size, 0
    try:
        with io.BufferedReader(pa.input_stream(path), 2**20) as stream:  # By suffix: .zst, .gz
            while line := stream.readline(MAX_LINE_CHARACTERS):
                check_expansion(path, total := total + len(line), file_bytes)
                if not line.isspace():
                    yield line
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} is not a whole dump of Photon's ({error})") from None


def _place(entry: _Entry, countries: dict[str, str]) -> Place:
    if entry.addresslines and not entry.address:
        raise InputError("its addresses are references (addresslines): use a dump made by Photon")
    point = Point.parse(lon=entry.centroid[0], lat=entry.centroid[1])
    names = {k: v if isinstance(v, str) else ";".join(v) for k, v in entry.name.items()}
    name, code = names.pop("name", ""), entry.country_code.lower()
    tags = {key: text for key, text in entry.extra.items() if isinstance(text, str)}
    rank = _rank(entry, tags)
    parts = [("house_number", entry.housenumber)]
    if entry.address_type == "street":
        parts.append(("road", name))
    elif entry.address_type in _RANK_OF_TYPE:
        is_place = entry.osm_key == "place"
        own = entry.osm_value if is_place else _ADDRESS_KEYS.get(entry.address_type, "country")
        parts.append((own, name))
    parts += [(ours, _first(entry.address.get(key, ""))) for key, ours in _ADDRESS_KEYS.items()]
    parts += [("postcode", entry.postcode), ("country", countries.get(code, ""))]
    address: dict[str, str] = {}
    for key, text in (*parts, ("country_code", code)):
        if text:
            address.setdefault(key, text)
    return Place(
        "osm",
        f"{entry.object_type}{entry.object_id}",
        name=name,
        lat=point.lat,
        lon=point.lon,
        category=f"{entry.osm_key}={entry.osm_value}",
        names=names,
        address=address,
        rank=rank,
        importance=entry.importance or ranks.importance_at(rank),
        tags=tags,
        extent=_extent(entry.bbox) if entry.bbox else None,
    )


def _rank(entry: _Entry, tags: dict[str, str]) -> int:
    if entry.osm_key == "boundary" and "admin_level" not in tags:
        return entry.rank_address or _RANK_OF_TYPE.get(entry.address_type, ranks.NEIGHBOURHOOD)
    dimensions = 0 if entry.object_type == "N" else 1 if entry.osm_key == "highway" else 2
    return osm_tags.ranks_of(entry.osm_key, entry.osm_value, tags, dimensions=dimensions).search


def _extent(bbox: tuple[float, float, float, float]) -> Box | None:
    """Photon writes the north edge before the south."""
    one, other = Point.parse(lon=bbox[0], lat=bbox[1]), Point.parse(lon=bbox[2], lat=bbox[3])
    south, north = sorted((one.lat, other.lat))
    return Box(south, one.lon, north, other.lon) if one != other else None


def _first(texts: str | list[str]) -> str:
    return texts if isinstance(texts, str) else next(iter(texts), "")
