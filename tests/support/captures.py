"""Making small cassettes, and reading back every byte that was written."""

import pyarrow.parquet as pq
import yaml

KEY = "AIzaPlanted0123456789abcdefPLANTED"
SEARCH = "https://nominatim.openstreetmap.org/search?format=jsonv2&q=Kiasma"
GEOCODE = "https://maps.googleapis.com/maps/api/geocode/json?address=Kiasma"


def interaction(url, body, status=200, headers=None, *, method="GET", sent=None, sent_headers=None):
    def listed(values):
        return {name: [value] for name, value in (values or {}).items()}

    return {
        "request": {"method": method, "uri": url, "headers": listed(sent_headers), "body": sent},
        "response": {
            "status": {"code": status, "message": ""},
            "headers": listed(headers),
            "body": {"string": body},
        },
    }


def write_cassette(path, *interactions):
    path.write_text(yaml.safe_dump({"version": 1, "interactions": list(interactions)}))
    return path


def stored_bytes(folder):
    """All the files under a folder, with Parquet and YAML decoded."""

    def decoded(path):
        if path.suffix == ".parquet":
            return repr(pq.read_table(path).to_pylist()).encode()
        if path.suffix == ".yaml":
            return repr(yaml.safe_load(path.read_text())).encode()
        return path.read_bytes()

    return b"".join(decoded(path) for path in folder.rglob("*") if path.is_file())
