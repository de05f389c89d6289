"""Translates an address, by looking up the names of its streets and areas in another language."""

import functools

from msgspec import structs

from replaymap.core.records import Place
from replaymap.geo import gazetteer
from replaymap.simulate.places.filters import COUNTRY
from replaymap.simulate.places.index import PlaceIndex, Scope, any_of
from replaymap.simulate.places.place_terms import LOCALITY, PlaceTerms
from replaymap.text.folding import words


class Translator:
    def __init__(self, index: PlaceIndex[PlaceTerms]) -> None:
        self._index = index
        self._name = functools.lru_cache(maxsize=1 << 12)(self._find_name)

    def translated(self, place: Place, language: str) -> Place:
        if place.origin != "osm" or not (code := place.address.get("country_code")):
            return place
        names = {
            text: self._name(text, code, language)
            for part, text in place.address.items()
            if part not in ("house_number", "postcode", "country_code")
        }
        if (
            language.startswith("en")
            and "country" in place.address
            and code in gazetteer.countries()
        ):
            names[place.address["country"]] = gazetteer.countries()[code].name
        return structs.replace(
            place,
            address={part: names.get(text, text) for part, text in place.address.items()},
            address_line=", ".join(
                names.get(text, text) for text in place.address_line.split(", ")
            ),
        )

    def _find_name(self, name: str, country_code: str, language: str) -> str:
        needs = [any_of(LOCALITY, "".join(words(name))), any_of(COUNTRY, country_code)]
        namesakes = (entry.place for entry in self._index.best(needs, Scope(), 8))
        translations = (place.name_in(language) for place in namesakes if place.name == name)
        return next((other for other in translations if other != name), name)
