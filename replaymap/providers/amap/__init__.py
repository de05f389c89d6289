"""AMAP (高德地图): its web service API, whose coordinates are GCJ-02.

`requests` translates requests, `places` translates results, and `provider` handles errors and
paging.
"""
