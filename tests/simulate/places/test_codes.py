"""States and countries that a search gives by their codes."""

import pytest

from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import Search


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("Portland, ME", "Maine"),
        ("Paris, TX", "Texas"),
        ("Springfield, IL, USA", "Illinois"),
        ("Toronto, CA", "Ontario"),
        ("Perth WA", "Western Australia"),
    ],
)
def test_nominatim_finds_a_town_by_its_state_or_country_code(text, state):
    town = ReplayBackend("demo").simulator.answer(Search(text)).places[0]
    assert text.startswith(town.name)
    assert town.address["state"] == state
