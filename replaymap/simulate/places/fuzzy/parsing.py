"""Step 1: what a text asks for, where it says that is, and which of its words add nothing.

Spans may have several meanings: `Boston University` is a name, and also a town and a category. The
parse keeps them all, and scoring takes whichever explains a place best. It decides only one thing:
which of two names is the target and which the landmark.
"""

import functools
import unicodedata
from dataclasses import dataclass, field

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.fuzzy.ambiguity import (
    SHOPS,
    is_a_category_in_a_city,
    is_known_phone,
    is_shop,
    likely_names,
)
from replaymap.simulate.places.fuzzy.documents import (
    NAME,
    name_of,
)
from replaymap.simulate.places.fuzzy.literals import take_coordinates, take_phone, with_site_names
from replaymap.simulate.places.fuzzy.spans import (
    FuzzyIndex,
    Hit,
    Spans,
    Token,
    tokens_of,
)
from replaymap.simulate.places.fuzzy.toponyms import Toponym, find_toponyms
from replaymap.simulate.postings import term
from replaymap.text.cues import DESCRIPTIVE_WORDS, Cue

_LARGE_M = 150
_CHAINS = (*SHOPS, "tourism=", "leisure=", "craft=", "healthcare=")
_LARGE_CATEGORIES = (
    "railway=station", "public_transport=station", "station=", "shop=mall", "amenity=university",
    "aeroway=aerodrome",
)  # fmt: skip


@dataclass(slots=True)
class ParsedQuery:
    raw: str
    text: Spans
    toponyms: list[Toponym]
    starts_with_name: bool = False
    """Whether the first toponym is wanted. A place elsewhere must still have it in its name."""
    landmark: list[int] = field(default_factory=list)
    """The tokens that name what the target is near or in."""
    is_cued: bool = False
    """Whether a word such as `near` marks the landmark, so that it can't be the target."""
    target: range | None = None
    """The name on the map that is most likely what is wanted."""
    is_chain: bool = False
    """Whether the target has branches, of which the landmark picks one."""
    phone: str = ""
    points: list[Point] = field(default_factory=list)
    """The positions that coordinates in the text can mean."""
    in_toponyms: set[int] = field(default_factory=set)
    wanted: list[int] = field(default_factory=list)
    """The tokens that say what is wanted. A text that only names towns wants the finest."""
    required: list[int] = field(default_factory=list)
    """If there are any, a result must explain one of these tokens."""

    @property
    def has_branches(self) -> bool:
        return self.target is not None and _chain_odds(self.text, self.target) > 0

    @property
    def towns_around(self) -> list[Toponym]:
        """The toponyms that say where the target is, and are not among its own words."""
        wanted = set(self.wanted)
        return [one for one in self.toponyms if wanted.isdisjoint(one.span)]

    @property
    def may_describe_its_landmark(self) -> bool:
        """Whether what is wanted is only common words, such as the `rain` of `kiasma rain`."""
        text = self.text
        return not (self.is_cued or self.target or text.categories) and text.are_in_dictionary(
            self.wanted
        )

    @property
    def typo_spans(self) -> list[range]:
        """The spans that may be one misread name: the text, its first phrase, or the target."""
        tokens, wanted = self.text.tokens, self.wanted
        stop = next(
            (at for at, token in enumerate(tokens) if at and token.starts_phrase), len(tokens)
        )
        spans = (
            [range(len(tokens)), range(stop), range(wanted[0], wanted[-1] + 1)] if wanted else []
        )
        # `Virginia Tech` is a state and a common word, and no misreading of `Virginia Beach`.
        plain = self.in_toponyms.difference(wanted) | self.text.generic
        return [span for span in dict.fromkeys(spans) if not plain.issuperset(span)]

    def set_landmark(self, tokens: list[int], *, is_cued: bool = False) -> None:
        """Also works out what is then wanted."""
        self.landmark, self.is_cued = tokens, is_cued
        spans = [one.span for one in self.toponyms[self.starts_with_name :] if one.is_binding]
        self.in_toponyms, content = set[int]().union(*spans), self.text.content
        where = self.in_toponyms.union(tokens)
        self.wanted = [at for at in content if at not in where]
        if not self.wanted:
            finest = spans[-1 if self.text.has_cjk else 0] if spans else content
            self.wanted = [at for at in content if at in finest]
        self.target = next(iter(_names_among(self, self.wanted)), None)


def parse(raw: str, index: FuzzyIndex) -> ParsedQuery:
    rest, points = take_coordinates(unicodedata.normalize("NFKC", raw))
    rest, phone = take_phone(rest, functools.partial(is_known_phone, index=index))
    text, toponyms = _read(tokens_of(with_site_names(rest)), index)
    if not (text.content or phone or points):  # A name such as `The Map`.
        text.content = list(range(len(text.words)))
    _add_main_street_names(text)
    toponyms = [one for one in toponyms if not is_shop(text, one, toponyms, index)]
    text.names = likely_names(text, toponyms, index)
    return _with_roles(ParsedQuery(raw, text, toponyms, phone=phone, points=points), index)


def with_first_town_as_name(parsed: ParsedQuery, index: FuzzyIndex) -> ParsedQuery | None:
    """A second parse, for a name that starts with a town's: `Minna Parikka`."""
    text, toponyms = parsed.text, parsed.toponyms
    if not (toponyms and toponyms[0].is_binding) or toponyms[0].span.start or text.is_cjk[0]:
        return None
    rest = [at for at in text.content if at not in parsed.in_toponyms and at not in text.generic]
    if not (any(map(text.is_proper, rest)) or any(one.is_binding for one in toponyms[1:])):
        return None
    return _with_roles(ParsedQuery(parsed.raw, text, toponyms, starts_with_name=True), index)


def as_its_towns(parsed: ParsedQuery, index: FuzzyIndex) -> ParsedQuery | None:
    """A last parse, without the words that may only describe a town: `青岛 红瓦屋顶`."""
    text, towns = parsed.text, sorted(parsed.in_toponyms)
    rest = [at for at in text.content if at not in parsed.in_toponyms]
    if not (towns and rest) or parsed.is_cued or (towns[0] and any(map(text.is_proper, rest))):
        return None
    return parse_tokens(text.some_tokens(towns), index)


def _with_roles(parsed: ParsedQuery, index: FuzzyIndex) -> ParsedQuery:
    parsed.set_landmark([])
    if not _take_cued_landmark(parsed):
        _take_uncued_landmark(parsed, index)
    return parsed


def parse_tokens(tokens: list[Token], index: FuzzyIndex) -> ParsedQuery:
    """A parse without a landmark, such as that of the landmark's own words."""
    text, toponyms = _read(tokens, index)
    parsed = ParsedQuery(" ".join(text.words), text, toponyms)
    parsed.set_landmark([])
    return parsed


def _read(tokens: list[Token], index: FuzzyIndex) -> tuple[Spans, list[Toponym]]:
    text = Spans(tokens, index)
    if text.is_one_name:
        if not is_a_category_in_a_city(text, index):
            return text, []
        text.names = []
    return text, find_toponyms(text, index)


def is_large(place: Place) -> bool:
    """Whether people name it to say where something else is."""
    if place.effective_rank < ranks.ADDRESS or place.category.startswith(_LARGE_CATEGORIES):
        return True
    return place.extent is not None and place.extent.diagonal_m > 2 * _LARGE_M


def is_settlement(place: Place) -> bool:
    """Whether it is a town, a part of one, or a larger division."""
    is_area = place.category.startswith(("place=", "boundary=administrative")) or not place.category
    return is_area and place.effective_rank < ranks.STREET


def _names_among(parsed: ParsedQuery, positions: list[int]) -> list[range]:
    """The names on the map within some tokens, likeliest first."""
    text = parsed.text
    others = set(text.content).difference(positions)
    names = [span for span in text.names if others.isdisjoint(span)]
    return sorted(names, key=lambda span: -round(text.weight_of(span), 1)) if names[1:] else names


def _take_cued_landmark(parsed: ParsedQuery) -> bool:
    """`Starbucks near Ateneum`, `五道口附近的银行`."""
    text = parsed.text
    by_strength = sorted(text.cues.items(), key=lambda pair: pair[1] in (Cue.IN, Cue.IN_THAT))
    for span, cue in by_strength:
        if cue in (Cue.NEAR, Cue.IN) or (cue is Cue.TO and Cue.NEAREST in text.cues.values()):
            side = range(span.stop, len(text.words))
        elif cue in (Cue.NEAR_THAT, Cue.IN_THAT):
            side = range(span.start)
        else:
            continue
        wanted = [at for at in text.content if at not in side and at not in parsed.in_toponyms]
        names = _names_among(parsed, wanted)
        is_sought = (
            names
            or (wanted and cue not in (Cue.IN, Cue.IN_THAT, Cue.TO))
            or any(one.start in wanted for one in text.categories)
            or any(text.is_proper(at) for at in wanted)
        )
        landmark = [at for at in text.content if at in side]
        if cue in (Cue.IN, Cue.IN_THAT) and parsed.in_toponyms.issuperset(landmark):
            landmark = [at for span in _names_among(parsed, landmark)[:1] for at in span]
        if landmark and is_sought:
            # `Jazz on Main` may be a name that the map spells otherwise.
            parsed.set_landmark(landmark, is_cued=cue not in (Cue.IN, Cue.IN_THAT))
            return True
    return False


def _take_uncued_landmark(parsed: ParsedQuery, index: FuzzyIndex) -> None:
    """`Starbucks Ateneum`, `清华大学二校门`, `Kamppi pharmacy`."""
    text = parsed.text
    names = _names_among(parsed, parsed.wanted)[:3]
    if not names:
        return
    if len(names) > 1:
        target = max(names, key=lambda span: _odds_of_target(text, span))
        landmark = next(one for one in names if one != target)
        parsed.set_landmark(_with_its_kind(text, landmark))
        parsed.target = target
        return
    name = names[0]
    rest = [at for at in text.content if at not in name]
    others = [at for at in rest if at not in parsed.in_toponyms]
    words = [at for at in others if text.words[at].isalpha()]
    kinds = [span for span in text.categories if span.start in others]
    if _chain_odds(text, name) and not text.generic.union(*kinds).issuperset(rest):
        own = {one.place.category for one in text.namesakes(name)}
        described = (span for span in kinds if not own.isdisjoint(text.categories[span]))
        where = set(rest).difference(*described)
        if all(text.is_adjective(at) for at in where - parsed.in_toponyms):
            where &= parsed.in_toponyms
        parsed.set_landmark(sorted(where))
        parsed.is_chain = True
    elif kinds and text.generic.union(*kinds).issuperset(others):
        parsed.set_landmark(_with_its_kind(text, name) if kinds[1:] else list(name))
    elif _is_kind_of(others, kinds) and any(one.is_street for one in text.namesakes(name)):
        parsed.set_landmark(list(name))
    elif any(text.is_proper(at) and index.count(term(NAME, text.gram(at))) for at in words):
        parsed.set_landmark(list(name))  # The rest may be a part of another name.


def _is_kind_of(positions: list[int], kinds: list[range]) -> bool:
    """Whether some tokens are a category and a word that narrows it: `sushi restaurant`."""
    return any(positions == [kind.start - 1, *kind] for kind in kinds)


def _odds_of_target(text: Spans, span: range) -> float:
    """A chain is sought near a landmark, and a small place in a large one. Order decides ties."""
    as_chain = _chain_odds(text, span)
    places = [] if as_chain else [one.place for one in text.namesakes(span)]
    is_where = any(map(is_large, places)) + any(map(is_settlement, places)) / 2
    is_description = not any(map(text.is_proper, span)) and text.weight_of(span) < 1 - as_chain / 4
    # `Central` is a brand too, but not in `Central Station`.
    is_description |= text.words[span.start] in DESCRIPTIVE_WORDS and len(span) == 1 < len(
        _with_its_kind(text, span)
    )
    is_guess = max(text.keys[key].quality for key in text.keys_of(span)) < 0.85
    # Chinese and Japanese go from the large to the small, and English the other way.
    order = span.start if text.is_cjk[span.start] else -span.start
    odds = as_chain - 2 * is_where - 5 * is_description - 1.5 * is_guess
    return odds + order / 100


def _chain_odds(text: Spans, span: range) -> int:
    """3 for a known brand, 2 for a name that several shops have, and else 0."""
    # A street, a station or a block of flats is many rows too.
    places = [one.place for one in text.namesakes(span)]
    shops = [one for one in places if one.category.startswith(_CHAINS) or not one.category]
    if shops and text.is_brand(span):
        return 3
    return 2 * (sum(not is_large(one) for one in shops) > 1)


def _with_its_kind(text: Spans, name: range) -> list[int]:
    """A name and the category word after it: `Kamppi station`."""
    return [*name, *next((span for span in text.categories if span.start == name.stop), ())]


def _add_main_street_names(text: Spans) -> None:
    """An address has only its street's main name, where the text may use another."""
    for span in text.names:
        beside = (
            text.stems[max(span.start - 1, 0) : span.start] + text.stems[span.stop : span.stop + 1]
        )
        if any(map(str.isdecimal, beside)):
            for one in text.namesakes(span):
                if one.is_street:
                    text.keys.setdefault((main := name_of(one.place.label)).key, Hit(span, 0.99))
                    text.main_street_keys.append(main.street_key)
