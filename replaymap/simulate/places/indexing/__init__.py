"""Building the indexes of places from Arrow batches, on all cores.

Terms are made a column at a time. The rules for text are those that queries use, and Python runs
them once for each distinct word or text. Only a build imports this package, and so pyarrow.
"""
