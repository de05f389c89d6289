"""Training under verl. `export` and `reward` work without verl installed."""
