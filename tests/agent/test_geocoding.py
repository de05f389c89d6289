"""Resolving names, and the rewards that rest on them."""

import pytest
from geographiclib.geodesic import Geodesic

from replaymap.agent.answers import Guess
from replaymap.agent.geocoding import resolve, resolve_area
from replaymap.agent.rewards import distance_ladder, level_reward
from replaymap.agent.task import Task, tasks_hash, with_estimated_names
from replaymap.agent.tool import ToolContext
from replaymap.backends.replay import ReplayBackend
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.snapshot.commit import commit


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("青岛", "city: Qingdao, Shandong, China"),
        ("中国山东省青岛市市南区", "city: Qingdao, Shandong, China"),
        ("Paris, Texas", "city: Paris, Texas, United States"),
        ("Springfield, IL 62701", "city: Springfield, Illinois, United States"),
        ("Atlanta, Georgia", "city: Atlanta, Georgia, United States"),
        ("Shibuya, Tokyo, Japan", "city: Tokyo, Tokyo, Japan"),
        ("Hong Kong, China", "city: Hong Kong, , Hong Kong"),
        ("St. Petersburg, Russia", "city: Saint Petersburg, St.-Petersburg, Russia"),
        ("The photo is of a street in Milan in Italy.", "city: Milan, Lombardy, Italy"),
        ("Ateneum, Helsinki, Finland", "address: Helsinki, Uusimaa, Finland"),
        ("Ateneum, Munich", "city: Munich, Bavaria, Germany"),
        ("California, USA", "state: , California, United States"),
        ("Wyoming, USA", "state: , Wyoming, United States"),
        ("Wyoming, Michigan", "city: Wyoming, Michigan, United States"),
        ("Oregon, USA", "state: , Oregon, United States"),
        ("Smallville, Jiangxi, China", "state: , Jiangxi, China"),
        ("Smallville, Washington, USA", "state: , Washington, United States"),
        ("The Mall, Washington, DC", "city: Washington, District of Columbia, United States"),
        ("Times Square, New York, USA", "city: New York City, New York, United States"),
        ("4 Rue de Paris, Smallville, France", "country: , , France"),
        ("Madison Avenue, Smallville, Wisconsin", "state: , Wisconsin, United States"),
        ("Smallville, France", "country: , , France"),
        ("Unknown", "nothing: , , "),
        ("N/A", "nothing: , , "),
    ],
)
def test_a_name_resolves_as_far_as_it_can(backend, text, expected):
    guess = resolve(ToolContext(backend), text)
    assert f"{guess.resolved}: {guess.city}, {guess.state}, {guess.country}" == expected
    assert (guess.point is None) == (guess.resolved == "nothing")


def test_a_village_of_the_snapshot_is_not_taken_for_the_city_that_its_state_is_named_for(tmp_path):
    address = {"village": "Qilbrin", "state": "New York", "country_code": "us"}
    village = Place("osm", "N1", "Qilbrin", 42.04, -74.12, "place=village", {}, address, rank=19)
    commit(tmp_path, [village])
    scene = ToolContext(ReplayBackend(tmp_path))
    guess = resolve(scene, "Qilbrin, New York")
    assert (guess.resolved, guess.city, guess.point) == ("city", "Qilbrin", village.point)
    assert resolve(scene, "Qilbrin, New York City").city == "New York City"


QINGDAO = Task(id="1", point=Point(36.0868, 120.3791), city="青岛", country="中国")
ILLINOIS = Task(id="2", point=Point(39.8, -89.65), city="Springfield", state="Illinois")


@pytest.mark.parametrize(
    ("text", "task", "reward"),
    [
        ("Qingdao", QINGDAO, 4),
        ("Yantai, China", QINGDAO, 2),
        ("Shandong", QINGDAO, 2),
        ("Wuhan", QINGDAO, 1),
        ("Seoul", QINGDAO, 0),
        ("Unknown", QINGDAO, 0),
        ("Qingdao, Wuhan, Beijing, Shanghai", QINGDAO, 1),
        ("Springfield, Illinois", ILLINOIS, 4),
        ("Springfield, Missouri", ILLINOIS, 1),
        ("Paris, Texas", Task(id="3", city="Paris", country="France"), 0),
        ("Hong Kong", Task(id="4", city="香港", country="China"), 4),
        ("Smallville, Washington, USA", Task(id="7", city="Washington", country="USA"), 1),
        ("Guarulhos, São Paulo, Brazil", Task(id="5", city="Guarulhos", country="Brazil"), 4),
        ("Shibuya, Tokyo", Task(id="", city="Shibuya", country="Japan"), 4),
        ("Shibuya", Task(id="", city="Tokyo", country="Japan"), 4),
        ("Springfield, USA", ILLINOIS, 4),
        ("Springfield, MO", Task(id="", city="Springfield", state="IL", country="USA"), 1),
        ("Qilbrin, Grey County, ON, Canada", Task(id="", city="Qilbrin", country="Canada"), 4),
        ("Arcachon, France", Task(id="6", city="Arcachon", country="France"), 4),
    ],
)
def test_levels_pay_four_two_one_or_nothing(text, task, reward):
    assert level_reward(resolve_area(text), task) == reward


@pytest.mark.parametrize(
    "text",
    ["Espoo, Helsinki, Finland", "Guarulhos, São Paulo, Brazil", "Qilbrin, Zorvex, 12345, France"],
)
def test_a_reply_that_names_two_cities_earns_one(text):
    *cities, country = text.split(", ")
    tasks = [Task(id="", city=city, country=country) for city in cities[:2]]
    assert [level_reward(resolve_area(text), task) for task in tasks].count(4) == 1


@pytest.mark.parametrize(
    ("town", "lat", "lon", "capital"),
    [
        ("Hallstatt, Austria", 47.5622, 13.6493, "Vienna, Austria"),
        ("Giverny, France", 49.0756, 1.5339, "Paris, France"),
        ("Kauniainen, Finland", 60.2121, 24.7276, "Helsinki, Finland"),
        ("Victoria, Malta", 36.044, 14.24, "Valletta, Malta"),
    ],
)
def test_the_right_small_town_earns_more_than_the_wrong_capital(town, lat, lon, capital):
    city, country = town.split(", ")
    position = Task(id="", point=Point(lat, lon))
    for task in (position, Task(id="", point=position.point, city=city, country=country)):
        assert level_reward(resolve_area(town), task) == 4
        for reward in (level_reward, distance_ladder):
            assert reward(resolve_area(town), task) > reward(resolve_area(capital), task)


def test_estimated_names_leave_the_hash_of_a_task_set_alone():
    bare = Task(id="1", point=Point(60.17, 24.94))
    named = with_estimated_names(bare)
    assert (named.city, named.state, named.country) == ("Helsinki", "Uusimaa", "Finland")
    assert tasks_hash([named]) == tasks_hash([bare])
    assert with_estimated_names(QINGDAO) == QINGDAO


def test_the_ladder_steps_down_at_each_distance_on_the_ellipsoid():
    def reward(error_m):
        end = Geodesic.WGS84.Direct(0, 0, 0, error_m)
        return distance_ladder(
            Guess(Point(end["lat2"], end["lon2"])), Task(id="", point=Point(0, 0))
        )

    limits = [500, 2e3, 10e3, 25e3, 200e3, 750e3]
    assert [reward(limit - 0.01) for limit in limits] == [1, 0.8, 0.6, 0.4, 0.2, 0.1]
    assert [reward(limit + 0.01) for limit in limits] == [0.8, 0.6, 0.4, 0.2, 0.1, 0]
