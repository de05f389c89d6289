"""Drift: how far a snapshot is from the live APIs, or from another snapshot.

`plan` samples recorded requests, `audit` sends them again, and `compare` reduces each pair of
replies to `changes`, matching records by `identity`. `followup` looks up the places that left a
result list. `impact` bounds the effect on a run's scores, `fidelity` compares the simulator with
the live API, and `review` runs all of these for the `drift` command. `diff` compares two versions
offline.
"""
