"""A name in the source means one thing."""

import re
from collections import defaultdict
from pathlib import Path

import replaymap

PACKAGE = Path(replaymap.__file__).parent
SOURCES = sorted(PACKAGE.rglob("*.py"))


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for path in SOURCES:
        for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.MULTILINE):
            homes[name].append(path.relative_to(PACKAGE).as_posix())
    # The one exception: verl configurations that 0.1.0 wrote name the adapter by this path.
    allowed = {"Tool": ["agent/tool.py", "integrations/verl/tool.py"]}
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == allowed


def test_no_module_is_the_plural_of_another_in_its_package():
    modules = {path.parent if path.stem == "__init__" else path.with_suffix("") for path in SOURCES}
    plurals = {
        module.with_name(plural)
        for module in modules
        for plural in (f"{module.name}s", f"{module.name}es", f"{module.name[:-1]}ies")
    }
    assert modules & plurals == set()
