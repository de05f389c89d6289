"""The coordinate systems that providers and labels use."""

import enum


class Datum(enum.StrEnum):
    WGS84 = "wgs84"
    GCJ02 = "gcj02"
