import contextlib

import pytest

from replaymap import LiveBackend, LiveOptions, Reply, Request
from replaymap.backends.breaker import CircuitBreaker
from replaymap.errors import ProviderError
from replaymap.providers.registry import PROVIDERS

AMAP = "https://restapi.amap.com/v3/place/text?key=mine&keywords="
FOUND = Reply.of_json({"status": "1", "infocode": "10000", "count": "0", "pois": []})


@pytest.fixture
def ask(upstream):
    """Sends URLs through a breaker, and gives it and the requests that arrived."""

    def send(answer, urls, budget=None):
        server = upstream(answer)
        with LiveBackend(LiveOptions(dict.fromkeys(PROVIDERS, server.url), attempts=1)) as live:
            breaker = CircuitBreaker(live, budget)
            for url in urls:
                with contextlib.suppress(ProviderError):
                    breaker.send(Request(url))
        return breaker, server.requests

    return send


@pytest.mark.parametrize(("status", "calls"), [(403, 1), (429, 1), (503, 2), (404, 2)])
def test_a_provider_that_fails_everything_is_asked_nothing_more(ask, status, calls):
    breaker, sent = ask(lambda request: Reply(status, {}, b""), [f"{AMAP}{n}" for n in range(9)])
    assert (list(breaker.down), len(sent), breaker.calls) == (["amap"], calls, {"amap": calls})


def test_any_number_of_bad_requests_leaves_a_working_provider_up(ask):
    def answer(request):
        return Reply(500, {}, b"") if request.params["keywords"].isdigit() else FOUND

    breaker, sent = ask(answer, [f"{AMAP}{n}" for n in [*range(20), "last"]])
    assert (breaker.down, sent[-1].params["keywords"]) == ({}, "last")
    assert {request.params["key"] for request in sent} == {"mine"}


def test_other_hosts_go_down_one_by_one(ask):
    def answer(request):
        return Reply(503 if "dead" in request.path else 403, {}, b"")

    urls = [f"https://{host}.example/{n}" for n in range(3) for host in ("dead", "private")]
    breaker, sent = ask(answer, urls)
    assert (list(breaker.down), len(sent)) == (["dead.example"], 2 + 3)


def test_health_checks_stay_within_the_budget(ask):
    breaker, sent = ask(lambda request: Reply(503, {}, b""), [AMAP + "a", AMAP + "b"], budget=1)
    assert (breaker.down, len(sent)) == ({}, 1)
