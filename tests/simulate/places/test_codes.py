"""States and countries that a search gives by their codes."""

import pytest

from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import Search


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("Portland, ME", "Maine"),
        ("Columbus, IN", "Indiana"),
        ("Salem, OR", "Oregon"),
        ("Paris, TX", "Texas"),
        ("Springfield, IL, USA", "Illinois"),
        ("Toronto, CA", "Ontario"),
        ("Perth WA", "Western Australia"),
    ],
)
@pytest.mark.parametrize("forgiving", [False, True], ids=["strict", "forgiving"])
def test_a_town_is_found_by_its_state_or_country_code(text, state, forgiving):
    town = ReplayBackend("demo").simulator.answer(Search(text, forgiving=forgiving)).places[0]
    assert text.startswith(town.name)
    assert town.address["state"] == state
