"""A program that prints a PBF file's tagged nodes and its ways as OPL, with their positions.

osmium holds the GIL as it works, and aborts if it can't write, so it gets a process of its own.
"""

import os
import sys

import osmium


def main(path: str) -> None:
    untagged_nodes = osmium.filter.EmptyTagFilter()
    untagged_nodes.enable_for(osmium.osm.NODE)
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    writer = osmium.SimpleWriter(
        osmium.io.File("-", "opl,add_metadata=false,locations_on_ways=true")
    )
    try:
        reader = osmium.io.Reader(osmium.io.File(path, "pbf"), osmium.osm.NODE | osmium.osm.WAY)
        osmium.apply(reader, locations, untagged_nodes, writer)
        writer.close()
    except (RuntimeError, osmium.InvalidLocationError) as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
