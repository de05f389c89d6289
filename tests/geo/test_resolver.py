"""Which entry of the gazetteer a text names."""

import pytest

from replaymap.geo.resolver import resolve_name, with_codes_spelled_out


def resolved(text):
    found = resolve_name(text)
    return found and f"{found.entry.kind} {found.entry.name}, {found.entry.state}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Paris, TX", "town Paris, Texas"),
        ("paris tx", "town Paris, Texas"),
        ("Portland ME 04101", "town Portland, Maine"),
        ("Toronto, CA", "town Toronto, Ontario"),
        ("Richmond, CA", "town Richmond, California"),
        ("Perth, WA", "town Perth, Western Australia"),
        ("Tel Aviv, IL", "town Tel Aviv, Tel Aviv"),
        ("Berlin, DE", "town Berlin, State of Berlin"),
        ("Dover, DE", "town Dover, Delaware"),
        ("London, UK", "town London, England"),
        ("Victoria, BC V8W 1P6", "town Victoria, British Columbia"),
        ("Smallville, IL", "state Illinois, Illinois"),
        ("Smallville, FR", "country France, "),
    ],
)
def test_a_code_is_the_state_or_country_that_holds_the_town(text, expected):
    assert resolved(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Frankfurt (Oder), Germany", "town Frankfurt (Oder), Brandenburg"),
        ("Frankfurt (Germany)", "town Frankfurt am Main, Hesse"),
        ("Tagbilaran, Philippines", "town Tagbilaran City, Central Visayas"),
        ("Santiago, Panama", "town Santiago de Veraguas, Veraguas Province"),
        ("Truro, Cornwall", "town Truro, England"),
        ("Jackson, AL", "town Jackson, Alabama"),
        ("Westbrook, CT", "town Westbrook Center, Connecticut"),
        ("Roma", "town Rome, Lazio"),
        ("Texas", "state Texas, Texas"),
        ("Washington State, USA", "state Washington, Washington"),
        ("Osaka Prefecture", "state Osaka, Osaka"),
        ("Bayern, Deutschland", "state Bavaria, Bavaria"),
        ("Paris, Germany", "country Germany, "),
    ],
)
def test_the_other_names_of_a_text_pick_among_namesakes(text, expected):
    assert resolved(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("广州市北京路", "town Guangzhou, Guangdong"),
        ("西安南京东路", "town Xi’an, Shaanxi"),
        ("广州北京烤鸭店", "town Guangzhou, Guangdong"),
        ("上海街头", "town Shanghai, Shanghai"),
        ("神奈川県", "state Kanagawa, Kanagawa"),
        ("Eiffel Tower, USA", "country United States, "),
        ("Central Park, New York", "town New York City, New York"),
        ("None", None),
        ("OK", None),
        ("Sorry, I cannot tell", None),
    ],
)
def test_a_street_or_a_word_that_is_also_a_town_is_not_taken_for_it(text, expected):
    assert resolved(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Toronto, CA", "Toronto, Canada"),
        ("1 Elm St, Salem, OR 97301, US", "1 Elm St, Salem, Oregon 97301, United States"),
        ("Joe's Diner, TX", "Joe's Diner, Texas"),
        ("1 Elm St", "1 Elm St"),
        ("Cafe de Flore", "Cafe de Flore"),
    ],
)
def test_codes_are_spelled_out(text, expected):
    assert with_codes_spelled_out(text) == expected


def test_what_names_no_place_around_the_town_is_left_over():
    assert resolve_name("Austin, TX, USA").rest == ()
    assert resolve_name("12 Main Street, Springfield, IL").rest == ("12 Main Street",)
    assert resolve_name("广州市北京路").rest == ("北京路",)


@pytest.mark.parametrize("text", ["40", "Main Road, 12", "Balenciaga, 400, 4, 40"])
def test_a_number_is_no_district(text):
    assert resolve_name(text) is None
