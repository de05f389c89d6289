"""Synthetic queries of each kind that a model types, about the places of real extracts.

python -m benchmarks.search_kinds dev|held-out FOLDER... [--keep FOLDER] [--show]

The extracts of a split are looked for in the folders, and imported into one snapshot with the
gazetteer, so that each is the others' rival. Queries take turns between the three dialects.
"""

import argparse
import itertools
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import shapely

import replaymap
from benchmarks.fidelity import misread
from benchmarks.measure import print_table
from replaymap.core.queries import Search
from replaymap.core.records import Place
from replaymap.geo.datum import to_gcj02
from replaymap.geo.point import Box, Point
from replaymap.ingest.importing import import_files
from replaymap.providers.registry import provider_named
from replaymap.text.folding import fold
from replaymap.text.romanize import is_east_asian

# For each extract: its language, its town where addresses name none, and a point in it.
EXTRACTS = {
    "dev": {
        "helsinki-2019": ("en", "Helsinki", Point(60.17, 24.94)),
        "liechtenstein-2024": ("en", "", Point(47.15, 9.55)),
        "beijing-tsinghua-2017": ("zh", "北京", Point(40.0, 116.33)),
        "taipei-2024": ("zh", "台北", Point(25.05, 121.55)),
        "tokyo-2018": ("ja", "東京", Point(35.64, 139.7)),
    },
    "held-out": {
        "andorra-2025": ("en", "", Point(42.54, 1.57)),
        "san-francisco-2023": ("en", "San Francisco", Point(37.78, -122.41)),
        "hangzhou": ("zh", "杭州", Point(30.27, 120.15)),
        "chengdu": ("zh", "成都", Point(30.66, 104.07)),
        "tokyo-center": ("ja", "東京", Point(35.68, 139.76)),
    },
}
LANGUAGES = {"en": "Latin", "zh": "Chinese", "ja": "Japanese"}
DIALECTS = ("amap", "google", "serper")
PER_EXTRACT = 60

# Each line has the English, Chinese and Japanese alternatives, which `|` parts.
CATEGORY_WORDS = {
    "amenity=cafe": ("coffee shop|cafe|cafes", "咖啡店|咖啡馆|咖啡厅", "カフェ|喫茶店"),
    "amenity=restaurant": ("restaurant|restaurants", "餐厅|饭馆|餐馆", "レストラン|飲食店"),
    "amenity=bank": ("bank|banks", "银行", "銀行"),
    "amenity=pharmacy": ("pharmacy|drugstore", "药店|药房", "薬局"),
    "amenity=school": ("school|schools", "学校", "学校"),
    "amenity=fuel": ("gas station|petrol station", "加油站", "ガソリンスタンド"),
    "amenity=post_office": ("post office", "邮局", "郵便局"),
    "amenity=hospital": ("hospital", "医院", "病院"),
    "amenity=library": ("library", "图书馆", "図書館"),
    "shop=supermarket": ("supermarket|grocery store", "超市", "スーパー"),
    "shop=convenience": ("convenience store", "便利店", "コンビニ"),
    "shop=bakery": ("bakery", "面包店", "パン屋"),
    "tourism=hotel": ("hotel|hotels", "酒店|宾馆", "ホテル"),
    "tourism=museum": ("museum|museums", "博物馆", "博物館"),
}
TEMPLATES = {
    "described": (
        "{name} {kind}|{name} opening hours Monday Tuesday|where is {name} located"
        "|{name} {kind} with red awning and outdoor sign|photo of the entrance to {name} in {town}"
        "|{name} {town} address and phone number|old brick building {name} street corner"
        "|what is the exact location of the {kind} called {name}|{name} storefront {town} reviews",
        "{name}在哪里|{name} 营业时间|{town}{name}的地址和电话|{name} 红色招牌 门口照片"
        "|请问{name}怎么走|一家叫{name}的{kind}|{name} {kind} 具体位置",
        "{name} 営業時間|{name}はどこですか|{town} {name} 住所 電話番号|{name} 赤い看板 外観 写真"
        "|{name}への行き方|{name}という{kind}",
    ),
    "chain": (
        "{name} near {landmark}|{name} {landmark}|{name} at {landmark}|{landmark} {name}"
        "|{name} next to {landmark}, {town}|{name}, {landmark}",
        "{landmark}附近的{name}|{landmark}{name}|{name} {landmark}|{name}({landmark}店)"
        "|{town}{landmark}旁边的{name}",
        "{landmark}近くの{name}|{name} {landmark}|{landmark} {name}|{name} {landmark}店"
        "|{landmark}の{name}",
    ),
    "category": (
        "{kind} near {landmark}|{kind} close to {landmark} {town}|nearest {kind} to {landmark}",
        "{landmark}附近的{kind}|{landmark}周边{kind}|{town}{landmark}附近 {kind}",
        "{landmark}の近くの{kind}|{landmark}周辺 {kind}|{landmark}付近の{kind}",
    ),
    "town": ("{kind} in {town}|{town} {kind}", "{town}的{kind}|{town} {kind}", "{town}の{kind}"),
    "crossing": (
        "{a} and {b}|corner of {a} & {b}|{a} & {b}, {town}|intersection of {a} and {b}",
        "{a}与{b}交叉口|{a}和{b}路口|{town}{a}{b}交叉口",
        "{a}と{b}の交差点|{a} {b} 交差点",
    ),
    "phone": (
        "{number}|tel {number}|phone: {number} {town}",
        "{number}|电话{number}",
        "TEL {number}",
    ),
    "wrong town": (
        "{name} {town}|{name}, {town}|{name} in {town}",
        "{town}{name}|{name} {town}",
        "{town} {name}",
    ),
}
FAR_TOWNS = ("Paris|Lyon|Boston|Turku|Graz|Girona", "上海|广州|西安|洛阳", "大阪|札幌|横浜|仙台")


class Case(NamedTuple):
    text: str
    is_right: Callable[[tuple[Place, ...]], bool]
    wanted: str


class Extract:
    """Writes the cases of each kind. Which answers are right follows from the data alone."""

    def __init__(self, places: list[Place], language: str, town: str) -> None:
        self._rng, self._column, self._town = random.Random(0), [*LANGUAGES].index(language), town
        self._places = places
        named = [
            one for one in places if one.name and is_east_asian(one.name) == (language != "en")
        ]
        self._rng.shuffle(named)
        self._count = Counter(fold(one.name) for one in named)
        keys = ("amenity=", "shop=", "tourism=", "leisure=", "office=", "historic=")
        self._shops = [one for one in named if one.category.startswith(keys)]
        self._unique = [one for one in self._shops if self._count[fold(one.name)] == 1]
        self._streets = [one for one in named if one.rank == 26 and one.geometry]
        landmarks = (
            "tourism=", "historic=", "leisure=park", "shop=mall", "amenity=university",
            "amenity=theatre", "amenity=hospital", "amenity=school", "amenity=place_of_worship",
            "railway=station", "place=suburb", "place=neighbourhood", "place=quarter", "building=",
        )  # fmt: skip
        self._landmarks = [
            one
            for one in named
            if one.category.startswith(landmarks) and self._count[fold(one.name)] == 1
            if len(one.name) > 2
        ]

    def described(self) -> Iterator[Case]:
        for one in self._unique:
            kind = self._pick(CATEGORY_WORDS.get(one.category, ("", "", "")))
            kind = (
                kind or (one.category.split("=")[1].replace("_", " "), "地方", "場所")[self._column]
            )
            yield Case(self._text("described", one, kind=kind), _first_is([one]), one.name)

    def chain(self) -> Iterator[Case]:
        branches = defaultdict(list)
        for one in self._shops:
            branches[fold(one.name)].append(one)
        chains = [group for group in branches.values() if len(group) > 1]
        for landmark in self._landmarks:
            if near := [found for group in chains if (found := _nearest(group, landmark))]:
                right = self._rng.choice(near)
                text = self._text("chain", right[0], landmark=landmark.name)
                yield Case(text, _first_is(right), right[0].name)

    def category(self) -> Iterator[Case]:
        """Right is any place of the category within 500 m, or any in the town."""
        of_kind = {tag: [p for p in self._places if p.category == tag] for tag in CATEGORY_WORDS}
        for number, landmark in enumerate(self._landmarks):
            town = self._town_of(landmark)
            for tag in self._rng.sample(sorted(of_kind), len(of_kind)):
                if number % 4:
                    right = [one for one in of_kind[tag] if _apart_m(one, landmark) < 500]
                else:
                    right = [one for one in of_kind[tag] if town and self._town_of(one) == town]
                if tag != landmark.category and any(one.name for one in right):
                    words = {"kind": self._pick(CATEGORY_WORDS[tag]), "landmark": landmark.name}
                    text = self._text("category" if number % 4 else "town", landmark, **words)
                    yield Case(text, _first_is(right), tag)
                    break

    def crossing(self) -> Iterator[Case]:
        lines = shapely.from_wkb([one.geometry for one in self._streets])
        meetings = defaultdict(list)
        for i, j in (
            zip(*shapely.STRtree(lines).query(lines, "intersects"), strict=True)
            if len(lines)
            else ()
        ):
            a, b = self._streets[i], self._streets[j]
            if a.name < b.name:
                lon, lat = shapely.get_coordinates(lines[i].intersection(lines[j]))[0]
                meetings[a.name, b.name].append((a, Point(lat, lon)))
        for (a, b), found in self._rng.sample(sorted(meetings.items()), len(meetings)):
            text = self._text("crossing", found[0][0], a=a, b=b)
            yield Case(text, _first_within(50, [point for _, point in found]), f"{a} & {b}")

    def phone(self) -> Iterator[Case]:
        owners = defaultdict(list)
        for one in self._shops:
            if number := one.tags.get("phone") or one.tags.get("contact:phone"):
                owners["".join(filter(str.isdigit, number.split(";")[0]))].append((one, number))
        for digits, ((one, number), *_) in owners.items():
            if not 6 <= len(digits) <= 15:
                continue
            code = next(
                (
                    c
                    for c in ("358", "423", "376", "886", "86", "81", "1")
                    if number.startswith(f"+{c}")
                ),
                "",
            )
            local = "0" * (code in ("358", "886", "86", "81")) + digits[len(code) :]
            spellings = (
                number.split(";")[0], local,
                f"{local[:-7]} {local[-7:-4]}-{local[-4:]}".strip(),
                f"({local[:3]}) {local[3:]}", ".".join((local[:2], local[2:5], local[5:])),
                f"00{digits}" if code else digits,
            )  # fmt: skip
            text = self._text("phone", one, number=self._rng.choice(spellings))
            sharing = [
                other
                for key, group in owners.items()
                if key.endswith(digits[-6:])
                for other, _ in group
            ]
            yield Case(text, _first_is(sharing), one.name)

    def coordinates(self) -> Iterator[Case]:
        for one in self._shops:
            at = to_gcj02(_point(one))
            north, east = f"{abs(at.lat):.5f}° N", f"{abs(at.lon):.5f}° {'EW'[at.lon < 0]}"
            sixty = f"{_sexagesimal(at.lat)}N {_sexagesimal(at.lon)}{'EW'[at.lon < 0]}"
            texts = (
                f"{at.lat:.6f},{at.lon:.6f}",
                f"{at.lat:.5f}, {at.lon:.5f}",
                f"{north}, {east}",
                sixty,
            )
            yield Case(self._rng.choice(texts), _first_within(100, [_point(one)]), one.name)

    def misread(self) -> Iterator[Case]:
        for one in self._unique:
            if sum(map(str.isalpha, one.name)) >= (8, 6, 6)[self._column]:
                text = one.name
                while sum(a != b for a, b in zip(text, one.name, strict=True)) < 2:
                    text = misread(text, self._rng)
                yield Case(text, lambda found, key=one.key: key in _keys(found[:3]), one.name)

    def wrong_town(self) -> Iterator[Case]:
        """Half of the towns are next door, if the extract has several."""
        towns = sorted(set(map(self._town_of, self._unique)) - {""})
        for number, one in enumerate(self._unique):
            own = " ".join(
                (
                    one.name,
                    *one.names.values(),
                    *one.address.values(),
                    one.address_line,
                    *one.tags.values(),
                )
            )
            others = [town for town in towns if town not in own and not self._town]
            town = (
                self._rng.choice(others)
                if others and number % 2 and self._town_of(one)
                else self._pick(FAR_TOWNS)
            )
            if town not in own:
                text = self._text("wrong town", one, town=town)
                yield Case(
                    text, lambda found, key=one.key: key not in _keys(found), "anything else"
                )

    def _town_of(self, place: Place) -> str:
        return self._town or next(
            filter(None, map(place.address.get, ("city", "town", "village"))), ""
        )

    def _pick(self, alternatives: tuple[str, str, str]) -> str:
        return self._rng.choice(alternatives[self._column].split("|"))

    def _text(self, template: str, place: Place, **words: str) -> str:
        words = {"name": place.name, "town": self._town_of(place)} | words
        return self._pick(TEMPLATES[template]).format(**words)


KINDS: dict[str, Callable[[Extract], Iterator[Case]]] = {
    "A name with words that describe it or ask about it": Extract.described,
    "A chain with a landmark": Extract.chain,
    "A category near a landmark or in a town": Extract.category,
    "A crossing": Extract.crossing,
    "A phone number": Extract.phone,
    "Coordinates": Extract.coordinates,
    "Two misread letters, in the top 3": Extract.misread,
    "A name with the wrong town does not give that place": Extract.wrong_town,
}


def _point(place: Place) -> Point:
    assert place.point
    return place.point


def _apart_m(a: Place, b: Place) -> float:
    return _point(a).distance_m(_point(b))


def _nearest(branches: list[Place], landmark: Place) -> list[Place]:
    """The nearest branch and any about as near, if it is within 400 m and others are farther."""
    least_m = min(_apart_m(one, landmark) for one in branches)
    right = [one for one in branches if _apart_m(one, landmark) < least_m + 50]
    return right if least_m < 400 and len(right) < len(branches) else []


def _keys(places: tuple[Place, ...] | list[Place]) -> set[str]:
    return {place.key for place in places}


def _first_is(right: list[Place]) -> Callable[[tuple[Place, ...]], bool]:
    return lambda found: not _keys(found[:1]).isdisjoint(_keys(right))


def _first_within(metres: float, points: list[Point]) -> Callable[[tuple[Place, ...]], bool]:
    return lambda found: any(
        _point(top).distance_m(at) < metres for top in found[:1] for at in points
    )


def _sexagesimal(degrees: float) -> str:
    minutes, seconds = divmod(round(abs(degrees) * 3600, 1), 60)
    return f"{minutes // 60:.0f}°{minutes % 60:.0f}'{seconds:.1f}\""


def snapshot_of(split: str, folders: list[Path], work: Path) -> Path:
    if not (snapshot := work / f"kinds-{split}").exists():
        files = [
            next(f for folder in folders for f in folder.glob(f"{name}.osm*"))
            for name in EXTRACTS[split]
        ]
        import_files(snapshot, [*files, "gazetteer"])
    return snapshot


def cases_of(split: str, snapshot: Path) -> dict[tuple[str, str], list[Case]]:
    """By kind and language."""
    mapped = [one for one in replaymap.open(snapshot).places if one.origin == "osm" and one.point]
    cases = defaultdict(list)
    for language, town, centre in EXTRACTS[split].values():
        ground = Box.around(centre, 30_000)
        extract = Extract([one for one in mapped if _point(one) in ground], language, town)
        for kind, write in KINDS.items():
            cases[kind, language] += itertools.islice(write(extract), PER_EXTRACT)
    return cases


def main(split: str, snapshot: Path, *, show: bool) -> None:
    backend, cases = replaymap.ReplayBackend(snapshot), cases_of(split, snapshot)

    def cell(kind: str, language: str) -> str:
        grades = []
        for case, dialect in zip(cases[kind, language], itertools.cycle(DIALECTS)):
            found = backend.ask(provider_named(dialect), Search(case.text)).answer.places
            grades.append(case.is_right(found))
            if show and split == "dev" and not grades[-1]:
                print(case.text, case.wanted, [(p.name, p.category) for p in found[:2]], sep=" | ")
        return f"{statistics.mean(grades):.1%} of {len(grades)}" if grades else "no case"

    rows = [(kind, *(cell(kind, language) for language in LANGUAGES)) for kind in KINDS]
    print_table(f"Synthetic queries, {split}", ("A model types", *LANGUAGES.values()), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("split", choices=EXTRACTS)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder whose snapshots are used again")
    parser.add_argument("--show", action="store_true", help="print the failures of dev")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        built = snapshot_of(given.split, given.folders, given.keep or Path(scratch))
        main(given.split, built, show=given.show)
