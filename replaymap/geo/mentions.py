"""Toponym recognition: the pieces of a text, and the gazetteer entries that each could mean."""

import functools
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Final

import msgspec
from msgspec.structs import replace

from replaymap.geo import gazetteer
from replaymap.geo.gazetteer import Entry, name_key
from replaymap.text.folding import HAN, fold, is_han, words
from replaymap.text.place_words import Rank, is_street, starts_with_street_ending, without_rank

_LONGEST_TEXT: Final = 400
_LONGEST_NAME_WORDS: Final = 8
_SEPARATORS: Final = re.compile(r"[,;:|\n，、；：。]|\s[-–—]\s")
_INNER_SEPARATORS: Final = re.compile(r"[/()（）]")
"""Some names hold these, such as `Frankfurt (Oder)`."""
_HAN_OR_WORD: Final = re.compile(rf"[{HAN}]|[^\s{HAN}]+")
_CODE: Final = re.compile(r"([A-Za-z]{2,3})(?:[ -]+(?:[\d -]+|[A-Z]\d[A-Z] ?\d[A-Z]\d))?")
"""A state's or country's code, perhaps with a postcode after it."""
_SETTLEMENT_FORMS: Final = ("{} Center", "{} Village", "North {}", "South {}", "East {}", "West {}")
_NO_ANSWER: Final = frozenset({"na", "nan", "no", "none", "null", "ok", "okay", "unknown", "yes"})
"""Words that are some place's name or code, but that a reply doesn't mean as one."""


class Mention(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A piece of a text. It has no entries if the gazetteer has no such name."""

    text: str
    entries: Sequence[Entry] = ()
    settlements: Sequence[Entry] = ()
    """Parts of a town by this name, such as `Westbrook Center`, for a town that is not listed."""
    key: str = ""
    """The `name_key` of the name, without any word for its rank."""
    rank: Rank = ""
    """What the text calls it, as `Washington State` does."""
    is_code: bool = False
    is_whole: bool = False
    """Whether it stood alone between commas, and not within a phrase."""
    is_first: bool = False
    is_last: bool = False
    is_fragment: bool = False
    """Whether it seems to be a part of a longer name, as `Tower` is of `Eiffel Tower`."""

    @functools.cached_property
    def areas_by_country(self) -> dict[str, list[Entry]]:
        """The entries that could hold another place, which villages can't, by country code."""
        areas: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if not entry.is_village:
                areas.setdefault(entry.country_code, []).append(entry)
        return areas

    def can_mean(self, entry: Entry, context: Sequence["Mention"]) -> bool:
        """Whether an entry is a credible meaning, given the mentions that contain it.

        Nearly any word is some village's name or some state's code, so those need more evidence.
        """
        if self.is_first and not context and name_key(self.text) in _NO_ANSWER:
            return False
        if self.is_code:
            if entry in gazetteer.named(self.text):
                return bool(context) or self.is_whole or self.text.isupper()
            is_known = entry.kind == "country" or entry.country_code == "us"
            return bool(context) or (is_known and self.is_whole and not self.text.islower())
        if not entry.is_village and (self.is_whole or entry in gazetteer.named(self.key)):
            return True
        if self.is_fragment:
            return any(one.is_state_of(entry) or one.is_county_of(entry) for one in context)
        return bool(context) or (self.is_whole and self.is_last)

    def is_main_name_of(self, entry: Entry) -> bool:
        """Or its first words, as `Frankfurt` is."""
        return self.key in accumulate(map(name_key, words(entry.name)))

    def is_state_of(self, town: Entry) -> bool:
        areas = self.areas_by_country.get(town.country_code, ())
        return any(area.kind == "state" and area.name == town.state for area in areas)

    def is_county_of(self, town: Entry) -> bool:
        return bool(self.key and town.county) and self.key == _county_key(town.county)


def address_parts(text: str) -> list[str]:
    """The pieces of a text between its commas, brackets and the like."""
    return [
        piece for part in _split(_SEPARATORS, text) for piece in _split(_INNER_SEPARATORS, part)
    ]


def find_mentions(text: str) -> list[Mention]:
    """All of a text, in order, cut into the longest names that the gazetteer has and the rest."""
    parts = []
    for part in _split(_SEPARATORS, text):
        pieces = _split(_INNER_SEPARATORS, part)
        parts += [part] if len(pieces) > 1 and gazetteer.named(part, villages=True) else pieces
    return [
        mention
        for at, part in enumerate(parts)
        for mention in _in_part(part, is_first=not at, is_last=at == len(parts) - 1)
    ]


@functools.lru_cache(maxsize=1 << 12)
def _county_key(county: str) -> str:
    return name_key(without_rank(county)[0])


def _split(separators: re.Pattern[str], text: str) -> list[str]:
    parts = (part.strip(" .*\"'\t\r") for part in separators.split(text[:_LONGEST_TEXT]))
    return [part for part in parts if fold(part)]


def _in_part(part: str, *, is_first: bool, is_last: bool) -> Iterator[Mention]:
    """The mentions between two commas: one name if there is such, or else those in the phrase."""
    whole = replace(_looked_up(part, may_be_code=True), is_first=is_first, is_last=is_last)
    if whole.is_code and is_first and not part.isupper():  # `Ulm` is the town.
        whole = replace(_looked_up(part, may_be_code=False), is_first=True, is_last=is_last)
    if not (is_last or whole.is_code) and part.isascii():
        whole = replace(whole, settlements=_settlements_of(without_rank(part)[0]))
    # Streets and counties are often named for other towns, so their words are not looked up.
    if whole.entries or whole.settlements or whole.rank == "county" or is_street(part):
        yield replace(whole, is_whole=True)
        return
    found = _town_and_area(part) if part.islower() and part.isascii() else []
    found = found or list(_in_phrase(part, is_first))
    yield from found if any(one.entries for one in found) else [whole]


def _settlements_of(name: str) -> list[Entry]:
    found = (gazetteer.named(form.format(name), villages=True) for form in _SETTLEMENT_FORMS)
    return [entry for some in found for entry in some if entry.kind == "town"]


def _town_and_area(part: str) -> list[Mention]:
    """`paris tx`, where no comma or capital letter shows the names."""
    tokens = part.split()
    for cut in range(1, len(tokens)) if len(tokens) <= _LONGEST_NAME_WORDS else ():
        town = _looked_up(" ".join(tokens[:cut]), may_be_code=False)
        area = _looked_up(" ".join(tokens[cut:]), may_be_code=True)
        if any(area.is_state_of(one) or one.country in area.entries for one in town.entries):
            return [replace(town, is_whole=True), replace(area, is_whole=True)]
    return []


def _looked_up(text: str, *, may_be_code: bool) -> Mention:
    """A text as one name."""
    bare, rank = without_rank(text)
    entries = gazetteer.named(text, villages=True) if len(text) > 1 else []
    if may_be_code and (code := _CODE.fullmatch(text.replace(".", ""))):
        countries = [entry for entry in entries if entry.kind == "country"]  # `UK` is no ISO code.
        is_name = len(code[1]) > 2 and entries and not code[1].isupper()
        if not is_name and (coded := gazetteer.coded(code[1])):
            return Mention(text, list(dict.fromkeys(countries + coded)), is_code=True)
    if entries and not is_han(text):
        # `Kansas City` is no city of Kansas, but `Quebec City` says which Quebec.
        return Mention(text, entries, key=name_key(text), rank=rank)
    if rank and not entries:
        entries = gazetteer.named(bare, villages=True)
        if rank == "state":
            entries = [entry for entry in entries if entry.kind != "town"] or entries
    return Mention(text, entries, key=name_key(bare), rank=rank)


def _in_phrase(phrase: str, is_first: bool) -> Iterator[Mention]:
    """The longest names from left to right, and the runs of words between them."""
    tokens = list(_HAN_OR_WORD.finditer(phrase))
    spans: list[tuple[int, int, Mention]] = []
    start = 0
    while start < len(tokens):
        for end in range(min(len(tokens), start + _LONGEST_NAME_WORDS), start, -1):
            left, right = tokens[start].start(), tokens[end - 1].end()
            mention = _name_in_phrase(phrase[left:right], phrase[right:], is_start=not start)
            if mention is not None:
                spans.append((left, right, mention))
                start = end - 1
                break
        start += 1
    edges = [0, *(edge for left, right, _ in spans for edge in (left, right)), len(phrase)]
    gaps = [phrase[left:right].strip() for left, right in zip(edges[::2], edges[1::2], strict=True)]
    for at, (left, _, mention) in enumerate(spans):
        if fold(gaps[at]):
            yield Mention(gaps[at])
        neighbours = (*gaps[at].split()[-1:], *gaps[at + 1].split()[:1])
        is_fragment = any(word[0].isalpha() and not word[0].islower() for word in neighbours)
        # A Chinese or Japanese address starts with its city, or marks it with 市.
        is_whole = is_han(mention.text) and (bool(mention.rank) or not (left or is_fragment))
        yield replace(
            mention,
            is_whole=is_whole,
            is_first=is_first and not at,
            is_fragment=is_fragment and not is_whole,
        )
    if fold(gaps[-1]):
        yield Mention(gaps[-1])


def _name_in_phrase(text: str, after: str, *, is_start: bool) -> Mention | None:
    """Some town somewhere is called `of`, `The` or `山`, so a name must look like one."""
    if is_han(text) and starts_with_street_ending(after):
        return None
    if text[0].islower() or not text[0].isalpha() or len(text) < 2:
        return None
    is_short = len(text) <= 3 and text.isascii()
    if is_short and not text.isupper():
        return None
    mention = _looked_up(text, may_be_code=not is_start and text.isupper())
    if is_short and not mention.is_code:
        mention = replace(mention, entries=[e for e in mention.entries if e.kind == "country"])
    return mention if mention.entries else None
