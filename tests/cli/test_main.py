import os
import subprocess
import sys


def test_a_result_is_printed_in_an_ascii_locale():
    command = [sys.executable, "-m", "replaymap", "sql", "demo", "select chr(228) as letter"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert printed.split()[-1] == rb"\xe4"
