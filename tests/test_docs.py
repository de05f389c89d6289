"""The manual stays true: its examples run, its links lead somewhere, and it omits no command."""

import re
import runpy

import pytest
import typer

from replaymap.cli.main import app
from tests.support.examples import CHECKOUT, blocks, run_examples

# The integrations' guides are run by their own tests, which set up what each needs.
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
ALL_PAGES = [*PAGES, *CHECKOUT.glob("docs/*/*.md"), *CHECKOUT.glob("[!.]*/README.md")]
# test_plugins.py runs extending.md, and checks what it trains. test_papers.py runs papers.md.
RUNNABLE = [
    page
    for page in PAGES
    if page.stem not in ("extending", "papers") and (blocks(page, "sh") or blocks(page, "python"))
]
# Fewer steps than a reader takes, which is enough to show that the commands work.
SHORTER = {"tutorial": {"steps = 200": "steps = 2", "steps = 20\n": "steps = 1\n", " 40": " 4"}}
GENERATED = ("api.md", "commands.md")
COMMANDS = typer.main.get_command(app).commands


def name_of(page):
    return str(page.relative_to(CHECKOUT))


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_the_examples_run(page, tmp_path):
    assert run_examples(page, tmp_path, SHORTER.get(page.stem))


def test_links_lead_somewhere():
    for page in ALL_PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{name_of(page)} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, f"{name_of(page)} links to {target}#{anchor}"


def test_every_command_and_flag_is_documented():
    reference = (CHECKOUT / "docs" / "cli.md").read_text()
    assert [name for name in COMMANDS if f"`{name}`" not in reference] == []
    guides = [page for page in ALL_PAGES if page.name not in GENERATED]
    mentioned = {flag for page in guides for flag in re.findall(r"--[\w-]+", page.read_text())}
    flags = {(name, p.opts[0]) for name, command in COMMANDS.items() for p in command.params}
    assert {pair for pair in flags if pair[1][:2] == "--" and pair[1] not in mentioned} == set()


def test_the_generated_references_are_current():
    script = "scripts/write_references.py"
    pages = runpy.run_path(str(CHECKOUT / script))["pages"]()
    assert tuple(path.name for path in pages) == GENERATED
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert stale == [], f"to regenerate them, run: python {script}"
