"""Live lookups that tell what happened to a place that an answer no longer lists."""

from dataclasses import dataclass, field

from replaymap.core.queries import Answer, Lookup, Query, Search
from replaymap.core.records import Place
from replaymap.drift.caller import Caller, Failure
from replaymap.drift.identity import SAME_PLACE_M, matching_place
from replaymap.errors import InputError, ProviderError
from replaymap.geo.point import Box
from replaymap.providers.base import Provider
from replaymap.providers.exchanges import reply_of
from replaymap.snapshot.schemas import R
from replaymap.snapshot.store import Snapshot
from replaymap.snapshot.table import Table


@dataclass
class LiveHistory:
    """A `PlaceHistory` from the live API, for one query's answers.

    Each place is looked up alone, so that the request is the same, and is sent once, whichever
    answers it dropped out of.
    """

    snapshot: Snapshot
    caller: Caller
    provider: Provider
    query: Query
    failures: set[Failure] = field(default_factory=set)
    """The follow-ups that got no answer."""

    def is_covered(self, place: Place) -> bool:
        # Only an imported extract brings shapes, and it brings every place with them.
        return bool(_around(self.snapshot.shapes, place))

    def existed(self, place: Place) -> bool:
        if self.snapshot.places.get(place.key):
            return True
        counterpart = matching_place(place, _around(self.snapshot.places, place))
        if counterpart is None:
            return False
        # If the place of the same name still exists, this is a second branch and not a new id.
        found = self._look_up(counterpart) or Answer()
        return not any(
            one.key == counterpart.key and matching_place(place, [one]) for one in found.places
        )

    def current(self, place: Place) -> Place | None:
        # If the query itself was a lookup, the place's absence needs no second one.
        found = Answer() if isinstance(self.query, Lookup) else self._look_up(place)
        if found is None:
            return place
        if not found.places:
            return self._under_new_id(place)
        same = matching_place(place, found.places) or found.places[0]
        return same if same.label else self._under_new_id(place) or same

    def _under_new_id(self, place: Place) -> Place | None:
        if not (place.label and place.point):
            return None
        box = Box.around(place.point, SAME_PLACE_M)
        # Rounded, so that the request is the same on every platform.
        box = Box(*(round(edge, 5) for edge in (box.south, box.west, box.north, box.east)))
        nearby = self._ask(Search(place.label, within=box, language=self.query.language))
        return matching_place(place, list(filter(self._is_new, nearby.places))) if nearby else None

    def _is_new(self, place: Place) -> bool:
        """Whether this id had no such place before: another branch is not the one that went."""
        known = self.snapshot.places.get(place.key)
        return known is None or place.label not in (known.name, *known.names.values())

    def look_up_replaced(self, before: Answer, after: Answer) -> None:
        """Asks about the old ids of places that came back under new ones, to have them removed."""
        listed = {place.key for place in after.places}
        for place in before.places:
            if place.key not in listed and not isinstance(self.query, Lookup):
                self._look_up(place)

    def _look_up(self, place: Place) -> Answer | None:
        # An id with a slash is our own, as for a postcode: live never knew it.
        if "/" in place.id:
            return None
        return self._ask(Lookup((place.key,), language=self.query.language))

    def _ask(self, query: Query) -> Answer | None:
        try:
            request = self.provider.write_request(query)
        except InputError:
            return None  # This provider has no such endpoint.
        try:
            reply = reply_of(self.caller.walk(request, follow_up=True)[0])
        except ProviderError as error:
            self.failures.add(Failure(request.url, str(error)))
            return None
        answer = self.provider.read_reply(request, reply)
        if answer is None:
            self.failures.add(
                Failure(request.url, f"{self.provider.name} refused it (HTTP {reply.status})")
            )
        return answer


def _around(table: Table[R], place: Place) -> list[R]:
    """The rows from a place's origin that lie near it."""
    rows = table.intersecting(Box.around(place.point, SAME_PLACE_M)) if place.point else []
    return [row for row in rows if row.origin == place.origin]
