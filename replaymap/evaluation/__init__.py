"""Evaluation runs: playing them, storing them and checking them.

`evaluate` takes a `Plan` (`plan`), plays its episodes in rollout workers (`workers`), grades them
and writes a run folder (`runs`), whose `lock.json` pins the conditions (`lock`). `score` grades a
run or a file again under any protocol, and `reproduce` checks a run against its hashes. `coverage`
measures whether a snapshot can serve a task set, and whether it leaks the labels.
"""
