import csv
import dataclasses
import html
import shutil
import statistics
import subprocess

import pytest
from markdown_it import MarkdownIt

from replaymap.evaluation.evaluate import evaluate


@pytest.fixture
def answers(jsonl):
    """A file of four answers, of which the first few are right."""

    def write(right):
        labels = [{"id": n, "lat": 10, "lon": 10, "half": "ab"[n // 2]} for n in range(4)]
        rows = [row | {"pred_lat": 10 + (row["id"] >= right), "pred_lon": 10} for row in labels]
        return jsonl(rows, f"{right}.jsonl")

    return write


def test_a_table_has_splits_the_best_in_bold_intervals_and_seeds(cli, answers):
    files = f"ours={answers(3)}", f"ours={answers(4)}", f"base={answers(2)}"
    command = "score", *files, "--by", "half", "--metrics", "2km,mean_km"
    rows = cli(*command, "--json").json["rows"]
    assert list(rows["ours"]) == ["all", "half a", "half b"]
    sd = round(statistics.stdev([75, 100]), 3)
    assert rows["ours"]["all"]["cells"]["2km"] == {
        "value": 87.5,
        "interval": None,
        "sd": sd,
        "is_best": True,
    }
    assert rows["ours"]["all"]["cells"]["mean_km"]["is_best"]
    low, high = cli("score", answers(2), "--json").json["intervals"]["2km"]
    markdown = cli(*command, "--table", "markdown").out
    assert "| ours | 4 | **87.50** ± 17.68 |" in markdown
    assert f"| base | 4 | 50.00 ({low:.2f} to {high:.2f}) |" in markdown
    latex = cli(*command, "--table", "latex").out
    assert r"\multicolumn{3}{c}{half b}" in latex
    values, spreads = (line.split(" & ") for line in latex.splitlines()[6:8])
    assert values[:3] == ["ours", "4", r"\textbf{87.50}"]
    assert spreads[:3] == ["", "", r"{\scriptsize $\pm$ 17.68}"]
    _, base = csv.DictReader(cli(*command, "--table", "csv").out.splitlines())
    assert (base["half a 2km"], base["half b 2km"], base["all 2km high"]) == (
        "100.0",
        "0.0",
        str(high),
    )


def test_names_stay_text(cli, answers):
    name = r'=a_b|*c* <i>&amp; [d](e) \f{1} 5% #~^$,"'
    command = "score", f"{name}={answers(1)}", "--table"
    page = MarkdownIt().enable("table").render(cli(*command, "markdown").out)
    assert f">{html.escape(name)}</td>" in page
    assert list(csv.reader(cli(*command, "csv").out.splitlines()))[1][0] == f"'{name}"
    assert (
        r"=a\_b\textbar{}{*}c{*} \textless{}i\textgreater{}\&amp; {[}d](e) \textbackslash{}f\{1\} "
        r'5\% \#\textasciitilde{}\textasciicircum{}\$," & 4'
    ) in cli(*command, "latex").out


def test_latex_gets_no_ligature_control_character_or_loose_accent(cli, answers):
    latex = cli("score", f"a--b?`\x7fe\u0301={answers(1)}", "--table", "latex").out
    assert r"a-{\kern0pt}-b?\textasciigrave{} é & 4" in latex


@pytest.mark.slow
@pytest.mark.skipif(not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="needs LaTeX")
def test_names_come_out_of_pdflatex_as_they_went_in(cli, answers, tmp_path):
    names = r"a_b|*c*<i>&\input{x}5%#~^^5c$", "[x]--y---z,,?`!`", "*Łódź"
    files = (f"{name}={answers(right)}" for right, name in enumerate(names))
    table = cli("score", *files, "--by", "half", "--metrics", "2km", "--table", "latex").out
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs}"
        rf"\begin{{document}}\tiny {table}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    text = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], text=True)
    assert set(names) <= set(text.split())


@pytest.mark.parametrize(
    ("degrees", "printed"),
    [((1, 1.001, 1.01), "111"), ((0.01, 0.01002, 0.0102), "1.11")],
)
def test_cells_that_print_the_same_are_bold_alike(degrees, printed, cli, jsonl):
    rows = ({"id": 1, "lat": 0, "lon": 10, "pred_lat": off, "pred_lon": 10} for off in degrees)
    files = (jsonl([row], f"{n}.jsonl") for n, row in enumerate(rows))
    table = cli("score", *files, "--metrics", "mean_km", "--table", "markdown").out
    assert [f"**{printed}**" in row for row in table.splitlines()[2:]] == [True, True, False]
    assert table.count("**") == 4


def test_runs_that_differ_only_in_seed_are_one_row(cli, shops, plan, pristine_run, tmp_path):
    evaluate(shops, dataclasses.replace(plan, seed=1), "baseline", tmp_path / "seed")
    evaluate(shops, dataclasses.replace(plan, seed=2, samples=2), "baseline", tmp_path / "other")
    rows = cli("score", pristine_run, tmp_path / "seed", tmp_path / "other", "--json").json["rows"]
    assert [row["all"]["cells"]["2km"]["sd"] for row in rows.values()] == [0, None]


def test_what_does_not_make_a_table_is_refused(cli, answers, pristine_run):
    assert cli("score", answers(1), pristine_run).refuses("no task id in common")
    assert cli("score", answers(1), "--table", "html").refuses("use markdown, latex, csv")
    assert cli("score", answers(1), "--metrics", "3m").refuses("no metric '3m'")


def test_a_name_and_a_path_may_both_hold_an_equals_sign(cli, answers):
    path = (file := answers(1)).rename(file.with_name("lr=0.1.jsonl"))
    rows = cli("score", f"beta=3={path}", path, "--json").json["rows"]
    assert list(rows) == ["beta=3", str(path)]
