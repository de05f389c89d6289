"""Versioned Parquet tables and the indexes derived from them. Nothing here knows a provider.

A version is a manifest that lists immutable, content-addressed Parquet files. As in an LSM tree, a
commit only adds files, and the newest row for a key wins. `store` opens a version, `commit` makes
one, and `journal` is the write-ahead log of recorded replies. Indexes live in a cache outside.

Rows move as Arrow `batches`. Any process can encode one as a shard (`shards`), which a commit files
without looking at its rows, and `segment` maps an index's builder over them on all cores.
"""
