"""Getting data into and out of a snapshot.

A plan is a list of requests to record: from a file (`plans`), over an area (`sweeps`, `areas`) or
around tasks (`surroundings`). `recording` sends them. `importing` and `exporting` work on files.
"""
