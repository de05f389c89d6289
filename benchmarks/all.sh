#!/usr/bin/env bash
# Prints the tables of docs/performance.md. `make bench` installs the peers and runs this.
set -euo pipefail
REPLAYMAP_CACHE=$(mktemp -d)
export REPLAYMAP_CACHE
trap 'rm -rf "$REPLAYMAP_CACHE"' EXIT

python -m benchmarks.replay
python -m benchmarks.serving "$1"
python -m benchmarks.geocoding replaymap/data/helsinki.osm.pbf
python -m benchmarks.pictures
python -m benchmarks.archives
python -m benchmarks.step
python -m benchmarks.scale
python -m benchmarks.fidelity_names
python -m benchmarks.drift million
python -m benchmarks.commands
