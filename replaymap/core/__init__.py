"""The types that every other package shares.

`messages` has HTTP requests and replies. `queries` says what a request asks, whichever API it was
written for. `records` and `imagery` are the rows of a snapshot's tables. `categories`, `ranks` and
`terms` are lookup tables: place types, place sizes and licences.
"""
