"""The filters of a search as a `Scope` of the index."""

from dataclasses import replace

from replaymap.core.queries import Search
from replaymap.simulate.places.filters import CATEGORY, COUNTRY
from replaymap.simulate.places.index import AnyOf, Scope, any_of


def scope_of(query: Search) -> Scope:
    """Every filter but `city`, which `areas` checks on each match."""
    needs = of_category(query.categories)
    if query.countries:
        needs += (any_of(COUNTRY, *query.countries),)
    return Scope(needs, (query.within,) if query.within else (), query.near, query.radius_m)


def of_category(categories: tuple[str, ...]) -> tuple[AnyOf, ...]:
    return (any_of(CATEGORY, *categories),) if categories else ()


def in_country(scope: Scope, code: str) -> Scope:
    return replace(scope, needs=(*scope.needs, any_of(COUNTRY, code)))
