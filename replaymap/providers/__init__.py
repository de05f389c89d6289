"""One module for each API, and the neutral queries and records that they translate."""
