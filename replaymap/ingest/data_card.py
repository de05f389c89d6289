"""The page that describes a snapshot on the Hugging Face Hub."""

import re
from collections.abc import Sequence

import yaml

from replaymap.snapshot.hub import data_paths
from replaymap.snapshot.manifest import Manifest


def data_card(name: str, manifest: Manifest) -> str:
    """Its contents, credits, terms and version id, as Markdown."""
    configs = [{"config_name": k, "data_files": v} for k, v in data_paths(manifest).items()]
    header = {"license": "other", "tags": ["replaymap", "geospatial"], "configs": configs}
    contents = [
        (table, origin, f"{count:,}")
        for table, state in manifest.tables.items()
        for origin, count in state.origins.items()
    ]
    terms = [
        (origin, x.credit, x.licence, x.release, "Restricted. " * x.restricted + x.note)
        for origin, x in manifest.terms.items()
    ]
    return f"""---
{yaml.safe_dump(header, sort_keys=False)}---

# A replaymap snapshot

Map data for training and evaluating image-geolocalization agents offline.
Its version is `{manifest.id}`, a hash of its rows. Name that to get exactly these:

```text
replaymap info {name}@{manifest.id}
```

## Contents

{_table(("Table", "Origin", "Rows"), contents)}

## Credits and terms

Each row has an `origin`, whose terms apply to it.

{_table(("Origin", "Credit", "Licence", "Release", "Note"), terms)}
"""


def _table(header: tuple[str, ...], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_as_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _as_text(cell: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(cell.split()))
