import json

import pytest
from geopy.distance import geodesic
from msgspec.structs import replace

from replaymap.agent.answers import Guess
from replaymap.agent.task import Task
from replaymap.evaluation.results import results_of
from replaymap.geo.datum import Datum, to_wgs84
from replaymap.geo.point import Point
from replaymap.scoring.grading import grade_all
from replaymap.scoring.judges import CachedModel
from replaymap.scoring.protocols import PROTOCOLS, Prediction

PARIS = Task(
    id="0", point=Point(48.8566, 2.3522), city="Paris", state="Île-de-France", country="France"
)
QINGDAO = Task(id="0", point=Point(36.07, 120.38), datum=Datum.GCJ02, city="青岛", country="中国")


def predictions(replies, task=PARIS):
    return [
        Prediction(replace(task, id=str(number)), reply, task.datum)
        for number, reply in enumerate(replies)
    ]


def grades(protocol, *replies, task=PARIS):
    return grade_all(predictions(replies, task), PROTOCOLS[protocol]).answers


def results(protocol, *replies, task=PARIS):
    return results_of(grade_all(predictions(replies, task), PROTOCOLS[protocol]), geocoder="ours")


def answer(lat, lon, city="Paris", country="France"):
    return json.dumps({"lat": lat, "lon": lon, "city": city, "country": country})


def test_a_trailing_comma_fails_the_paper_s_reader_and_passes_the_fair_one():
    replies = answer(48.8566, 2.3522), answer(48.8566, 2.3522).replace("}", ",}")
    assert results("thinking-with-map", *replies).accuracy["500m"] == 50
    assert results("fair", *replies).accuracy["500m"] == 100


@pytest.mark.parametrize(
    ("protocol", "n", "accuracy"),
    [("fair", 3, 33.33), ("thinking-with-map", 2, 50), ("imageo", 3, 100)],
)
def test_each_protocol_has_its_own_denominator(protocol, n, accuracy):
    found = results(protocol, answer(48.8566, 2.3522), "I can't say.", "")
    assert (found.n, found.accuracy["500m"]) == (n, accuracy)


def test_a_failure_is_as_far_off_as_can_be_under_the_fair_protocol():
    assert results("fair", "No idea.").metrics["mean_km"] == pytest.approx(20_015, abs=1)


def test_thinking_with_map_measures_on_the_ellipsoid_and_imageo_on_a_sphere():
    reply = answer(49.8566, 2.3522)
    on_ellipsoid = geodesic((49.8566, 2.3522), (48.8566, 2.3522)).meters
    assert grades("thinking-with-map", reply)[0].distance_m == pytest.approx(on_ellipsoid, abs=1e-6)
    assert grades("imageo", reply)[0].distance_m == pytest.approx(111_194.927, abs=1e-3)


def test_imageo_takes_a_zero_for_missing_and_compares_names_by_spelling():
    found = grades("imageo", answer(0, 2.35, "PARIS", "Frankreich"), answer(1, 2, "", "france"))
    assert found[0].distance_m is None
    assert found[0].levels == {"country": False, "city": True}
    assert found[1].levels == {"country": True, "city": False}


@pytest.mark.parametrize("protocol", ["fair", "thinking-with-map"])
def test_an_answer_is_brought_into_its_label_s_datum(protocol):
    gps = to_wgs84(QINGDAO.point)
    spoken = [(QINGDAO.point, Datum.GCJ02), (gps, Datum.WGS84), (gps, Datum.GCJ02)]
    given = [Prediction(QINGDAO, answer(p.lat, p.lon), datum) for p, datum in spoken]
    errors_m = [round(grade.distance_m) for grade in grade_all(given, PROTOCOLS[protocol]).answers]
    assert errors_m[:2] == [0, 0]
    assert 400 < errors_m[2] < 700


def test_the_fair_reader_takes_a_bare_address_but_no_hedge():
    found = grades(
        "fair", "It is in Paris, France.", "巴黎", "Lyon or Paris", "Paris?", "Not Paris"
    )
    assert [grade.levels["city"] for grade in found] == [True, True, False, False, False]


def test_the_coordinates_in_a_last_tool_call_are_no_answer():
    call = Prediction(PARIS, "map: 48.8566, 2.3522", Datum.WGS84, is_final=False)
    assert grade_all([call], PROTOCOLS["fair"]).answers[0].guess is None


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("Not PARIS, I think. <answer>Rome</answer>", ["country", "state", "city"]),
        ("Somewhere in Ile de France", ["country", "state"]),
        ("Parisian, so France", ["country"]),
        ("x" * 4000 + " Paris", []),
        ("<think>Paris?</think><answer>Lyon, France</answer>", ["country"]),
        ("Paris, perhaps.</think>Rome", []),
    ],
)
def test_geovista_looks_for_whole_words_anywhere_in_the_first_4000_characters(reply, right):
    levels = grades("geovista", reply)[0].levels
    assert [level for level in levels if levels[level]] == right


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_label_with_no_names_is_marked_on_no_level(protocol):
    task = Task(id="0", point=PARIS.point)
    assert grades(protocol, "<answer>Paris, France</answer>", task=task)[0].levels == {}


def test_geovista_sends_failures_to_honiara_drops_empty_replies_and_takes_the_lower_median():
    replies = "<answer>Paris, France</answer>", "<answer>Unknown street, Paris</answer>", ""
    found = results("geovista", *replies)
    assert (found.n, found.dropped, found.metrics["3km"]) == (2, 1, 50)
    assert found.metrics["median_km"] < 1
    honiara_km = PARIS.point.distance_m(Point(-9.4306698, 159.9526758)) / 1000
    assert found.metrics["mean_km"] == pytest.approx(honiara_km / 2, abs=1)
    assert found.resolved == {"city": 1, "nothing": 1}
    assert found.notes[-1].endswith("which used the judge gpt-4o-mini and Google Geocoding.")


def test_geovista_leaves_planetary_pictures_out_of_the_distances_alone():
    task = replace(PARIS, extra={"data_type": "planetary"})
    found = results("geovista", "<answer>Paris</answer>", task=task)
    assert (found.accuracy, found.metrics["city"]) == ({}, 100)


@pytest.mark.parametrize("protocol", ["fair", "geoagent"])
def test_names_match_across_languages(protocol):
    replies = [f"<answer>{name}</answer>" for name in ("Qingdao", "Wuhan, China", "Tokyo", "Lima")]
    found = results(protocol, *replies, task=QINGDAO).metrics
    assert (found["city"], found["country"], found["continent"]) == (25, 50, 75)


@pytest.mark.parametrize("protocol", ["fair", "geoagent"])
def test_a_json_reply_with_names_alone_is_an_answer(protocol):
    reply = json.dumps({"guess": {"city": "Paris", "country": "France"}}, indent=1)
    assert grades(protocol, reply)[0].levels["city"]


def test_a_judge_reads_the_conclusion_and_no_draft(fake_model, tmp_path):
    model = fake_model(lambda text: json.dumps({"city": "Lutetia" in text}))
    replies = "Hm. " * 2000 + "Lutetia", "<think>Lutetia?</think>Rome"
    judge = CachedModel(model, tmp_path / "judge.jsonl")
    found = grade_all(predictions(replies), PROTOCOLS["fair"], judge=judge).answers
    assert [grade.levels["city"] for grade in found] == [True, False]


def test_geoagent_goes_by_the_name_and_not_by_the_model_s_coordinates():
    assert grades("geoagent", answer(0.5, 0.5))[0].distance_m < 1000


def test_the_fair_protocol_does_not_mark_levels_of_an_agent_that_gives_coordinates():
    given = [Prediction(PARIS, "", Datum.WGS84, guess=Guess(PARIS.point))]
    assert grade_all(given, PROTOCOLS["fair"]).answers[0].levels == {}


def test_the_judge_s_verdict_alone_counts_and_is_never_paid_for_twice(fake_model, tmp_path):
    verdicts = {
        "Not Paris": '{"country": true, "state": false, "city": false}',
        "Lutetia": 'Sure: {"country": false, "state": false, "city": true}',
        "Hm": "I refuse.",
    }
    model = fake_model(lambda text: next(v for said, v in verdicts.items() if f'"{said}"' in text))
    for _ in range(2):
        judge = CachedModel(model, tmp_path / "judge.jsonl")
        found = grade_all(predictions(verdicts), PROTOCOLS["geovista"], judge=judge).answers
        assert [sum(grade.levels.values()) for grade in found] == [1, 3, 0]
        assert [grade.dropped for grade in found] == [False, False, True]
    assert set(model.asked.values()) == {1}


def test_geovista_s_judge_picks_out_the_address_in_up_to_three_tries(fake_model, tmp_path):
    tries = {
        "Lyon at first, but no: the capital.": ['{"address": "Paris, France"}'],
        "<answer>Rome</answer>": ["Hm.", '{"address": ""}', 'So {"address": "Paris"}'],
        "<answer>Paris</answer>": ["No.", "No.", "No."],
        "<answer>Paris, France</answer>": ['{"address": "Unknown street, Paris"}'],
    }

    def judge(text):
        if "true_place" in text:
            return '{"country": true}'
        return next(left for said, left in tries.items() if f'"{said}"' in text).pop(0)

    cached = CachedModel(fake_model(judge), tmp_path / "judge.jsonl")
    found = results_of(grade_all(predictions(tries), PROTOCOLS["geovista"], judge=cached))
    assert not any(tries.values())
    assert (found.metrics["3km"], found.resolved) == (50, {"city": 2, "nothing": 2})
    assert (found.metrics["country"], found.metrics["state"], found.dropped) == (100, 0, 0)


def test_a_task_counts_once_however_many_answers_it_has():
    replies = [("a", answer(48.8566, 2.3522))] * 7 + [("b", "?"), ("c", "?"), ("c", "?")]
    found = [
        Prediction(replace(PARIS, id=task), reply, Datum.WGS84, sample)
        for sample, (task, reply) in enumerate(replies)
    ]
    scores = results_of(grade_all(found, PROTOCOLS["fair"]))
    assert (scores.accuracy["500m"], scores.best.accuracy["500m"]) == (33.33, 33.33)
    assert scores.metrics["median_km"] > 20_000
