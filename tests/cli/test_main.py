import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "arguments", [("import", "snap", "places.csv"), ("sql", "demo", "from places limit 1")]
)
def test_as_a_process_a_command_handles_tables_without_loading_pandas(arguments, tmp_path):
    (tmp_path / "places.csv").write_text("name,lat,lon\nCafe,1,2\n")
    command = [sys.executable, "-X", "importtime", "-m", "replaymap", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "pyarrow.lib" in done.stderr
    assert "pandas.core" not in done.stderr
