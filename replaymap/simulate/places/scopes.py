"""The filters of a search as scopes, of which a place must be in one."""

import math
from dataclasses import replace

from replaymap.core.queries import Search
from replaymap.geo import gazetteer
from replaymap.geo.point import Box
from replaymap.simulate.places.index import AnyOf, Scope
from replaymap.simulate.places.wording import (
    AREA,
    CATEGORY,
    COUNTRY,
    area_term,
)
from replaymap.simulate.postings import term


def scopes_of(query: Search) -> list[Scope]:
    needs = of_category(query.categories)
    if query.countries:
        needs += (AnyOf([term(COUNTRY, code) for code in query.countries]),)
    scope = Scope(needs, (query.within,) if query.within else (), query.near)
    return in_area([scope], query.city) if query.city.strip() else [scope]


def of_category(categories: tuple[str, ...]) -> tuple[AnyOf, ...]:
    return (AnyOf([term(CATEGORY, category) for category in categories]),) if categories else ()


def in_country(scopes: list[Scope], code: str) -> list[Scope]:
    there = AnyOf([term(COUNTRY, code)])
    return [replace(scope, needs=(*scope.needs, there)) for scope in scopes]


def in_area(scopes: list[Scope], name: str) -> list[Scope]:
    """Places whose address names the area, and those on its reach whose address names no town."""
    terms, reach = [area_term(name)], None
    for area in gazetteer.named(name)[:1]:
        terms += map(area_term, (area.name, *area.alternates))
        if area.kind == "country":
            terms.append(term(COUNTRY, area.country_code))
        else:
            # About 12 km for a million people.
            radius_m = max(5_000, 12 * math.sqrt(area.population))
            reach = area.extent or Box.around(area.point, radius_m)
    townless = AnyOf([term(AREA, "")])
    return [replace(scope, needs=(*scope.needs, AnyOf(terms))) for scope in scopes] + [
        replace(scope, needs=(*scope.needs, townless), boxes=(*scope.boxes, reach))
        for scope in scopes
        if reach
    ]
