from replaymap.core.messages import Reply
from replaymap.core.records import Place
from replaymap.snapshot.commit import commit


def test_coverage_counts_what_is_near_each_task(cli, shops, task_file):
    found = cli("coverage", shops, "--tasks", task_file, "--radius", 1500, "--json").json
    assert [(row["places"], row["name"]) for row in found["tasks"]] == [
        (2, "Aurora Books"), (2, "Birch Bakery"), (1, "Cedar Cycles"), (0, "")
    ]  # fmt: skip
    assert found["supply"]["places"] == {"percent": 75, "median": 1.5}
    assert found["supply"]["satellite"]["percent"] == 0
    assert found["namesakes_live"] is None


def test_the_blind_baseline_answers_where_the_snapshot_has_most(cli, shops, task_file, tmp_path):
    blind = cli("coverage", shops, "--tasks", task_file, "--json").json["blind"]["accuracy"]
    assert (blind["500m"], blind["2km"], blind["750km"]) == (25, 50, 50)
    flags = "--system", "minimal", "--policy", "blind", "--out", tmp_path / "r", "--json"
    assert cli("eval", shops, "--tasks", task_file, *flags).json["accuracy"] == blind


def test_namesakes_that_only_live_has_are_counted(cli, shops, task_file, upstream):
    def answer(request):
        names = request.params["q"], request.params["q"].upper(), "Another shop"
        hits = (
            {"osm_type": "node", "osm_id": n, "lat": n, "lon": n, "name": name, "display_name": ""}
            for n, name in enumerate(names, 1)
        )
        return Reply.of_json(list(hits))

    live = f"nominatim={upstream(answer).url}"
    found = cli("coverage", shops, "--tasks", task_file, "--upstream", live, "--json").json
    assert found["namesakes_offline"] == {"mean": 0, "none_percent": 100}
    assert found["namesakes_live"] == {"mean": 2, "none_percent": 0}
    assert (
        "Namesakes live     2 a name"
        in cli("coverage", shops, "--tasks", task_file, "--upstream", live).out
    )


def test_knows_city_finds_a_snapshot_that_has_places_only_at_the_labels(cli, jsonl, tmp_path):
    # About 4 km from the centres of Helsinki, Paris and Tokyo.
    labels = [(60.2, 24.97), (48.83, 2.31), (35.66, 139.72)]
    rows = [{"image": f"{lat}.jpg", "lat": lat, "lon": lon} for lat, lon in labels]

    def accuracies(name, spots):
        places = (Place("osm", f"N{n}", "Shop", *spot) for n, spot in enumerate(spots))
        commit(tmp_path / name, places)
        found = cli("coverage", tmp_path / name, "--tasks", jsonl(rows), "--json").json
        return found["knows_city"]["500m"], found["city_centre"]["500m"]

    assert accuracies("leaky", labels) == (100, 0)
    steps = [step / 100 for step in range(-15, 16)]
    grid = [(lat + up, lon + right) for lat, lon in labels for up in steps for right in steps]
    assert accuracies("uniform", grid) == (0, 0)
