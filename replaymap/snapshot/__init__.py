"""Versioned Parquet tables and the indexes derived from them."""
