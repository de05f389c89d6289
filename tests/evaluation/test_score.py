import pytest


def rows(*errors_km, **columns):
    """A task on the equator for each error. None is no answer."""
    return [
        {"id": number, "lat": 0, "lon": number, "reply": "?"}
        | ({} if km is None else {"pred_lat": km / 110.574, "pred_lon": number})
        | {name: values[number] for name, values in columns.items()}
        for number, km in enumerate(errors_km)
    ]


def test_accuracy_is_keyed_by_the_six_distances(cli, jsonl):
    found = cli("score", jsonl(rows(0.1, 1, 5, 20, 100, 500, 1000, None)), "--json").json
    assert (found["n"], found["unanswered"]) == (8, 1)
    assert found["accuracy"] == {
        "500m": 12.5, "2km": 25, "10km": 37.5, "25km": 50, "200km": 62.5, "750km": 75
    }  # fmt: skip


def test_rows_with_one_id_are_samples_of_one_task(cli, jsonl):
    found = cli("score", jsonl(rows(0, 50) + rows(50, 50)), "--json").json
    assert (found["n"], found["samples"]) == (2, 2)
    assert (found["accuracy"]["500m"], found["best"]["accuracy"]["500m"]) == (25, 50)


def test_results_break_down_by_any_column(cli, jsonl):
    path = jsonl(rows(0, 50, 0, Weather=["sun", "sun", "fog"]))
    groups = cli("score", path, "--by", "WEATHER", "--json").json["by"]["WEATHER"]
    assert {name: (g["n"], g["accuracy"]["2km"]) for name, g in groups.items()} == {
        "fog": (1, 100), "sun": (2, 50)
    }  # fmt: skip
    assert cli("score", path, "--by", "season").refuses("use city, country, state, weather")


def test_pairing_finds_a_gain_that_separate_intervals_would_hide(cli, jsonl):
    better = jsonl(rows(*[0] * 58, *[50] * 42), "better.jsonl")
    worse = jsonl(reversed(rows(*[0] * 50, *[50] * 55)), "worse.jsonl")
    found = cli("score", better, "--against", worse, "--json").json
    gain = found["against"]["differences"]["500m"]
    assert (found["against"]["n"], gain["difference"]) == (100, 8)
    assert found["intervals"]["500m"][0] < gain["other"]
    assert gain["interval"][0] > 0
    assert gain["p"] < 0.01
    assert found["against"]["differences"]["750km"]["p"] == 1


def test_two_task_sets_with_the_same_ids_are_not_compared(cli, jsonl):
    other = jsonl([row | {"lat": 5} for row in rows(0, 0)], "other.jsonl")
    assert cli("score", jsonl(rows(0, 0)), "--against", other).refuses("two different labels")


def test_a_task_is_easy_when_most_references_come_within_10_km(cli, jsonl):
    references = (9, 9, 9), (9, 11, None), (11, 11, 9)
    flags = [
        w for n, e in enumerate(references) for w in ("--tiers", jsonl(rows(*e), f"{n}.jsonl"))
    ]
    tiers = cli("score", jsonl(rows(0, 50, 0)), *flags, "--json").json["by"]["tier"]
    assert {name: (t["n"], t["accuracy"]["2km"]) for name, t in tiers.items()} == {
        "easy": (2, 100), "hard": (1, 0)
    }  # fmt: skip
    assert cli("score", jsonl(rows(0, 0, 0, 0)), *flags).refuses("no reference has task 3")


def test_a_spreadsheet_of_answers_is_joined_to_its_tasks(cli, task_file, tmp_path):
    (tmp_path / "a.csv").write_text("My answers\n\nID;Latitude;Longitude\na;60,17;24,94\nc;1,5;2\n")
    fair = cli("score", tmp_path / "a.csv", "--tasks", task_file, "--json").json
    assert (fair["n"], fair["unanswered"], fair["accuracy"]["500m"]) == (4, 2, 25)


@pytest.mark.parametrize(
    "text",
    [
        "id,lat,lon,pred_lat,pred_lon\na,60.17,24.94,60.17,24.94\nb,60.18,24.95,,\n",
        "id,true_lat,true_lon,lat,lon\na,60.17,24.94,60.17,24.94\nb,60.18,24.95,,\n",
    ],
)
def test_a_label_is_never_taken_for_a_missing_answer(cli, task_file, tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert cli("score", tmp_path / "a.csv", "--json").json["accuracy"]["500m"] == 50
    joined = cli("score", tmp_path / "a.csv", "--tasks", task_file, "--json")
    assert joined.json["accuracy"]["500m"] == 25


def test_geovista_s_own_prediction_files_are_read(cli, jsonl):
    place = {"country": "France", "province_or_state": "Île-de-France", "city": "Paris"}
    location = {"lat": 48.8566, "lng": 2.3522, "multi_level_loc_dict": place}
    said = [
        {"role": "assistant", "content": "Rome?"},
        {"role": "assistant", "content": [{"type": "text", "text": "<answer>Paris</answer>"}]},
        {"role": "user", "content": "Thanks"},
    ]
    row = {
        "uid": "u",
        "pred_output": said,
        "metadata": {"data_type": "photo", "location": location},
    }
    found = cli("score", jsonl([row]), "--protocol", "geovista", "--by", "data_type", "--json").json
    assert found["by"]["data_type"]["photo"]["metrics"]["city"] == found["metrics"]["3km"] == 100


def test_imageo_s_own_prediction_files_are_read(cli, jsonl, task_file):
    place = {"coordinates": {"latitude": "60.17", "longitude": "24.94"}, "address": {"city": "X"}}
    answers = [
        {"image_file": "a.jpg", "location_info": {"reverse_geocoding": place}},
        {"image_file": "b.jpg", "error": "timed out"},
    ]
    found = cli("score", jsonl(answers), "--tasks", task_file, "--protocol", "imageo", "--json")
    assert found.json["accuracy"]["500m"] == 100
    assert "leaves out 3 answers" in found.json["notes"][0]


def test_imageo_counts_names_as_its_authors_do_and_needs_no_photos(cli, jsonl, tmp_path):
    labels = tmp_path / "dataset3_info.csv"
    lines = (f"{name},39.7,-105,Denver,CO,USA\n" for name in "ABCD")
    labels.write_text("image_id,latitude,longitude,city,state,country\n" + "".join(lines))
    said = {
        "A.jpg.jpg": {"city": "DENVER", "state": "Colorado", "country": "usa"},
        "B.jpg": {"city": "", "state": "", "country": ""},
        "C.jpg": {"city": None, "state": "co"},
        "UNLABELLED.jpg": {"city": "Boise"},
    }
    answers = [
        {"image_file": name, "location_info": {"reverse_geocoding": {"address": address}}}
        for name, address in said.items()
    ]
    unparsed = '{"city": "Boise", "latitude": 43.6, "longitude": -116.2'
    answers.append({"image_file": "D.jpg", "location_info": {}, "raw_response": unparsed})
    found = cli("score", jsonl(answers), "--tasks", labels, "--protocol", "imageo", "--json")
    assert found.json["metrics"] == {"city": 50, "state": 100, "country": 50}
    assert "left out 1 with no label, such as UNLABELLED.jpg" in found.err


@pytest.mark.parametrize("ids", [["a", "z"], ["a", "0.jpg"], ["y.jpg", "z.jpg"]])
def test_ids_of_another_task_set_are_refused(cli, jsonl, task_file, ids):
    answers = jsonl({"id": name, "reply": "?"} for name in ids)
    assert cli("score", answers, "--tasks", task_file).refuses("has no task")


@pytest.mark.parametrize(
    "header",
    ["img_id,gt_lat,gt_long,predicted_lat,predicted_long", "IMG_ID,LAT,LON,LAT_pred,LON_pred"],
)
def test_im2gps_files_are_scored_at_its_five_distances(cli, tmp_path, header):
    lines = (f"{km}.jpg,0,0,{km / 110.574},0\n" for km in (0.9, 1.1, 2400, 2600))
    (tmp_path / "a.csv").write_text(f"{header}\n{''.join(lines)}")
    found = cli("score", tmp_path / "a.csv", "--json").json
    assert (found["metrics"]["1km"], found["metrics"]["2500km"]) == (25, 75)


@pytest.mark.parametrize(
    ("others", "choice"),
    [
        ({"prediction": "35.5, 139.5"}, "reply=prediction"),
        ({"gpt": "35.5, 139.5"}, "reply=gpt"),
        ({"pred_city": "Tokyo"}, "reply="),
    ],
)
def test_a_column_called_answer_may_be_the_label(cli, jsonl, others, choice):
    row = {"lat": 48.5, "lon": 2.5, "answer": "48.5, 2.5"}
    assert cli("score", jsonl([row]), "--json").json["accuracy"]["500m"] == 100
    path = jsonl([row | others])
    refusal = cli("score", path)
    assert all(map(refusal.refuses, ["answer", *others]))
    assert cli("score", path, "--column", choice, "--json").json["accuracy"]["750km"] == 0


def test_answers_are_in_the_datum_that_their_file_states(cli, jsonl):
    tasks = jsonl([{"id": 1, "lat": 39.9, "lon": 116.4, "datum": "gcj02"}], "tasks.jsonl")
    answers = jsonl([{"id": 1, "lat": 39.898597, "lon": 116.393757, "datum": "wgs84"}])
    assert cli("score", answers, "--tasks", tasks, "--json").json["metrics"]["mean_km"] < 0.005


def test_an_answer_s_cells_may_name_their_hemispheres(cli, jsonl):
    row = {"lat": -33.86, "lon": 151.2, "pred_lat": "33.86° S", "pred_lon": "151°12'E"}
    assert cli("score", jsonl([row]), "--json").json["metrics"]["mean_km"] == 0


def test_a_label_s_copy_is_not_taken_for_the_answer(cli, jsonl, task_file):
    path = jsonl([{"id": "a", "lat": 60.17, "lon": 24.94, "my_lat": 1, "my_lon": 2}])
    assert cli("score", path, "--tasks", task_file).refuses("could be the answer, lat and my_lat")
    flags = "--column", "pred_lat=my_lat", "--column", "pred_lon=my_lon", "--json"
    assert cli("score", path, "--tasks", task_file, *flags).json["accuracy"]["750km"] == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "is empty"),
        (rows(0, 0, id=[0, "Total"]), "line 2: Total looks like a summary"),
        ([{"id": 1, "reply": "Paris"}], "line 1: no label"),
        ([{"id": 1, "lat": 1, "lon": 2}], "has no answers"),
        ([{"lat": 91, "lon": 2, "reply": "?"}], "lat 91 is not within"),
        (rows(0, 0, id=[0, 0]), "line 2: an earlier row gives task 0 another label"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cli, jsonl, content, cause):
    assert cli("score", jsonl(content)).refuses(cause)


def test_a_run_is_scored_again_under_another_protocol(cli, run):
    assert cli("score", run, "--json").json["accuracy"]["500m"] == 75
    strict = cli("score", run, "--protocol", "thinking-with-map", "--json").json
    assert (strict["accuracy"]["500m"], strict["model"]) == (0, "baseline")
    assert cli("score", run, "--protocol", "kind").refuses("use fair, thinking-with-map")


def test_the_fair_reader_gives_gpt_5_back_its_fifteen_points(cli, data):
    path = data / "predictions/geobenchwocn_gpt5.jsonl"
    assert cli("score", path, "--json").json["accuracy"]["25km"] == 78.91
