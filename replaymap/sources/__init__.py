"""One module for each file format or open data set that can be imported."""
