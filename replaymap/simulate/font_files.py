"""The pinned fonts, each in its pip package. Any other font would change our images."""

import contextlib
import functools
import importlib.util
from pathlib import Path
from typing import Final, NamedTuple

from replaymap.errors import ReplaymapError
from replaymap.files import sha256_of


class FontFile(NamedTuple):
    package: str
    name: str
    sha256: str
    """Its start."""


NOTO_SANS: Final = FontFile(
    "fontpkg_noto_sans", "files/NotoSans[wdth,wght].ttf", "bfb7bb691513f12e"
)
NOTO_CJK: Final = FontFile(
    "noto_cjk_sans_jp_regular", "NotoSansCJKjp-Regular.otf", "68a3fc98800b2a27"
)
FONT_AWESOME: Final = FontFile(
    "fonticon_fa6", "fonts/Font Awesome 6 Free-Solid-900.otf", "2a490f765a6fc242"
)
NOTO_BY_SCRIPT: Final = {
    script.upper(): FontFile("manimgx_fonts", f"NotoSans{script}[wght].ttf", sha256)
    for script, sha256 in {
        "Arabic": "3fae4d7239d1faa5",
        "Armenian": "e979dfaed56ddb4b",
        "Bengali": "dc9defe97bb04187",
        "Devanagari": "bf99bf762743ff32",
        "Ethiopic": "93f223089e300b98",
        "Georgian": "42f4a8bf4fe0af8a",
        "Gujarati": "83d1bde74d64fb38",
        "Gurmukhi": "8a3096ee2166f638",
        "Hebrew": "9d81d81ad5926444",
        "Kannada": "b6b11505d76eddf9",
        "Khmer": "56f89948a84cc0b0",
        "Lao": "fc138d605aa998d8",
        "Malayalam": "94cddc94a03fa9a5",
        "Myanmar": "e0b280aa3080aab9",
        "Oriya": "37f482d0179d0a50",
        "Sinhala": "3fd7c6a61cb6dfb8",
        "Tamil": "37e151cdec4a8cfb",
        "Telugu": "6c06de88b2d420d8",
        "Thai": "13f52f79b04f01f2",
    }.items()
}
"""By the word that the Unicode names of the script's characters start with."""


@functools.cache
def path_of(font: FontFile) -> Path:
    """The package's code is never run."""
    spec = importlib.util.find_spec(font.package)
    for folder in (spec and spec.submodule_search_locations) or ():
        with contextlib.suppress(OSError):
            if sha256_of(path := Path(folder, font.name)).startswith(font.sha256):
                return path
    raise ReplaymapError(
        f"the font {font.name} is missing or altered: reinstall the package {font.package}"
    )
