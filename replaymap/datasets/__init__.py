"""Making task sets: synthetic ones from any snapshot, and benchmarks from real images.

`synthetic` splits places into train and test, and writes the files. Its tasks come from `signs`,
which draws a place's name on a board, and `street_tasks`, which picks street views and spawns.
`benchmarks` samples the `candidates` in each of a list of `cities`.
"""
