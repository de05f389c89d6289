"""The syntax of a web search: quotes, `OR`, `-` and `site:`."""

import functools
import re
from dataclasses import dataclass
from typing import Final

from replaymap.text.keywords import keywords, tokenize

MAX_CHARACTERS: Final = 1000
MAX_KEYWORDS: Final = 64
"""Anything past these limits is ignored, as search engines do."""

Phrase = tuple[str, ...]
"""Tokens that must follow one another."""

_ITEM = re.compile(
    r"""(?P<minus>(?<![^\s(])-(?=[^\s\d.]))?  # Not a hyphen, nor a negative coordinate.
        (?:(?P<operator>(?i:site|intitle|intext|inurl|filetype|before|after)):)?
        (?:["“„«「](?P<quoted>[^"“”»」]*)["“”»」]|(?P<word>[^\s"“”„«»「」()]+))""",
    re.VERBOSE,
)
_HOST = re.compile(r"(?:https?://)?[*.]*([^/:?#]*)")
_IGNORED_OPERATORS = ("inurl", "filetype", "before", "after")


@dataclass(frozen=True)
class WebQuery:
    """A parsed search."""

    text: str
    """Its words alone, without operators and what they exclude."""
    groups: tuple[tuple[tuple[str, ...], ...], ...]
    """The keywords of each item. Items joined by `OR` are one group."""
    required: tuple[tuple[Phrase, ...], ...]
    """The groups that have quotes. A page must hold one phrase of each."""
    excluded: tuple[Phrase, ...]
    sites: tuple[str, ...]
    excluded_sites: tuple[str, ...]

    @functools.cached_property
    def keywords(self) -> tuple[str, ...]:
        every = (word for group in self.groups for item in group for word in item)
        return tuple(dict.fromkeys(every))[:MAX_KEYWORDS]

    def coverage(self, found: set[str]) -> float:
        """The share of the search, in letters, that some keywords make up.

        Of the items joined by `OR`, only the best covered counts.
        """
        have = total = 0
        for group in self.groups:
            counts = (
                (sum(len(word) for word in item if word in found), sum(map(len, item)))
                for item in group
            )
            best = max(counts, key=lambda count: (count[0] / (count[1] or 1), -count[1]))
            have, total = have + best[0], total + best[1]
        return have / total if total else 0.0

    def allows(self, text: str) -> bool:
        """Whether a text has the required phrases and none of the excluded."""
        line = token_line(text)
        return not any(has_phrase(line, phrase) for phrase in self.excluded) and all(
            any(has_phrase(line, phrase) for phrase in group) for group in self.required
        )


def token_line(text: str) -> str:
    """A text's tokens, with one space before and after each."""
    return f" {' '.join(_phrase(text))} "


def has_phrase(line: str, phrase: Phrase) -> bool:
    """Whether a `token_line` holds a phrase."""
    return f" {' '.join(phrase)} " in line


@functools.lru_cache(maxsize=64)
def parse_web_query(text: str) -> WebQuery:
    """Never fails: a stray quote or operator is passed over."""
    groups: list[list[tuple[str, bool]]] = []
    excluded, is_joined = [], False
    sites: dict[bool, list[str]] = {False: [], True: []}
    for item in _ITEM.finditer(text[:MAX_CHARACTERS]):
        operator, value = (item["operator"] or "").lower(), item["word"] or item["quoted"] or ""
        if item[0] in ("OR", "|", "AND"):
            is_joined = item[0] != "AND" and bool(groups)
            continue
        if operator == "site":
            host = _HOST.match(value.lower())
            sites[bool(item["minus"])].append(host[1].rstrip(".,") if host else "")
        elif operator in _IGNORED_OPERATORS or not _phrase(value):
            pass
        elif item["minus"]:
            excluded.append(_phrase(value))
        else:
            if not is_joined:
                groups.append([])
            groups[-1].append((value, item["quoted"] is not None))
        is_joined = False
    return WebQuery(
        " ".join(value for group in groups for value, _ in group),
        tuple(tuple(tuple(keywords(value)) for value, _ in group) for group in groups),
        tuple(
            tuple(_phrase(value) for value, _ in group)
            for group in groups
            if any(is_quoted for _, is_quoted in group)
        ),
        tuple(excluded),
        tuple(filter(None, sites[False])),
        tuple(filter(None, sites[True])),
    )


def _phrase(text: str) -> Phrase:
    return tuple(tokenize(text)[0].split())
