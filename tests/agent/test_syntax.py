"""Each syntax reads the calls that it describes and writes, for users' tools too."""

import pytest

import replaymap
from replaymap.agent.syntax import SYNTAXES
from replaymap.agent.tool import ToolCall


@replaymap.tool
def findNear(kind: str, place: str) -> str:  # noqa: N802
    """Find places of a kind near another."""
    return f"{kind} near {place}"


@pytest.mark.parametrize("syntax", SYNTAXES.values(), ids=SYNTAXES)
def test_a_call_with_capitals_and_two_arguments_is_read_back(syntax):
    call = ToolCall("findNear", {"kind": "cafe", "place": "Pier 2: Kallio, Helsinki"})
    assert syntax.read(syntax.write(call), [findNear]) == call
