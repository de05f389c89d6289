"""A synthetic town that answers in any dialect, and that a test can change."""

from msgspec.structs import replace

from replaymap.backends.base import Backend
from replaymap.core.messages import Request, Source, split_url
from replaymap.core.queries import Answer, Lookup, Search
from replaymap.core.records import Place
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import provider_for, provider_named
from replaymap.snapshot.commit import commit

METRE = 1 / 111_195
"""In degrees of latitude."""


class Town(Backend):
    """Ten cafés, 300 m apart. A search lists those with its text in their name, in their order."""

    def __init__(self, provider="nominatim"):
        self.provider = provider_named(provider)
        self.places, self.asked = [], []
        for number in range(10):
            self.add(number, f"Cafe {'ABCDEFGHIJ'[number]}", north_m=300 * number)

    def id_of(self, number):
        return {"nominatim": "N10", "amap": "B000A0000"}.get(self.provider.name, "90") + str(number)

    def add(self, number, name, north_m, at=None):
        place = Place(
            self.provider.place_origin,
            self.id_of(number),
            name,
            39.9 + north_m * METRE,
            116.4,
            "amenity=cafe",
            address={"road": "Old Street"},
            address_line="Old Street",
        )
        self.places.insert(len(self.places) if at is None else at, place)

    def edit(self, at, **fields):
        self.places[at] = replace(self.places[at], **fields)

    def send(self, request):
        self.asked.append(request)
        provider = provider_for(request.url)
        query = provider.read_query(request)
        if isinstance(query, Lookup):
            answer = Answer(tuple(one for one in self.places if one.key in query.keys))
        else:
            found = [one for one in self.places if query.text.lower() in one.name.lower()]
            end = query.offset + query.limit
            answer = Answer(tuple(found[query.offset : end]), more=len(found) > end)
        return provider.write_reply(request, query, answer).with_source(Source.LIVE)

    def over_http(self, request):
        """For the `upstream` fixture."""
        _, path, query = split_url(request.url)
        return self.send(Request(self.provider.url_for(f"{path}?{query}")))

    def search(self, text, limit=20):
        return self.provider.write_request(Search(text, limit=limit))

    def record(self, folder, *texts):
        """By default, a search for each café."""
        requests = [self.search(text) for text in texts or [one.name for one in self.places]]
        store(folder, *((request, self.send(request)) for request in requests))
        self.asked.clear()
        return folder


def store(folder, *exchanges, recorded_at=None):
    """Commits pairs of a request and its reply."""
    rows = (provider_for(ask.url).exchange(ask, reply, recorded_at) for ask, reply in exchanges)
    commit(folder, [row for exchange in rows for row in rows_of(exchange)])
    return folder


class Scripted(Backend):
    def __init__(self, answer):
        self.send = answer


def found(audit):
    return sorted((change.kind.value, change.label) for change in audit.changes)
