"""Synthetic task sets, made from any snapshot.

`synthetic` splits places into train and test, and writes the files. Its tasks come from `signs`,
which draws a place's name on a board, and `street_tasks`, which picks street views and spawns.
"""
