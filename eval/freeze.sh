#!/bin/sh
# Makes the runs in eval/runs again, on the demo snapshot. The last two need the `train` extra.
set -eu
runs=$(dirname "$0")/runs
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
smolvlm=transformers:HuggingFaceTB/SmolVLM-256M-Instruct

freeze() {
    name=$1 tasks=$2
    shift 2
    replaymap eval demo --tasks "$work/$tasks/test.jsonl" --out "$work/runs/$name" "$@"
    rm -rf "${runs:?}/$name"
    mkdir -p "$runs"
    mv "$work/runs/$name" "$runs"
}

replaymap tasks demo --make streets --test 4 --clues --out "$work/streets"
replaymap tasks demo --make spawns --test 2 --clues --out "$work/spawns"
replaymap tasks demo --make towns --test 4 --out "$work/towns"

freeze thinking-with-map streets --system thinking-with-map --without amap_satellite_map \
    --protocol thinking-with-map --policy baseline
freeze geovista streets --system geovista --protocol geovista --policy baseline
freeze geoagent spawns --system geoagent --protocol geoagent --policy baseline
freeze geovista-smolvlm towns --system geovista --protocol geovista --policy $smolvlm \
    --set sampling.max_tokens=48 --set sampling.temperature=0
freeze thinking-with-map-smolvlm towns --system thinking-with-map-google --policy $smolvlm \
    --set sampling.max_tokens=48 --limit 2 --samples 2 --verifier $smolvlm --judge $smolvlm
