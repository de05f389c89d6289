"""AMAP (高德地图): its web service API, in GCJ-02."""
