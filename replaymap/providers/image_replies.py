"""Images in replies: detecting placeholders and damaged files, and building a reply."""

import functools
import io

from replaymap.core.messages import Reply
from replaymap.errors import InputError
from replaymap.images import image_type, open_image, to_jpeg

_GOOGLE_GREY = (228, 227, 223)
_ESRI_GREY = (204, 204, 204)
# A flat field with a line of text compresses to less than this, so larger images skip decoding.
_LARGEST_PLACEHOLDER_BYTES = 24_000


def is_damaged(content: bytes) -> bool:
    """Whether something starts as an image, but is cut short, garbled or too large to be one."""
    return bool(image_type(content)) and _sample(content) is None


def is_placeholder(content: bytes) -> bool:
    """Whether an image is the grey notice that stands where a provider has no imagery."""
    if len(content) > _LARGEST_PLACEHOLDER_BYTES:
        return False
    if (sample := _sample(content)) is None:
        raise ValueError("the image can't be decoded")
    import numpy as np

    pixels = np.array(list(sample)).reshape(-1, 3)
    near = (abs(pixels - grey).max(axis=1) <= 2 for grey in (_GOOGLE_GREY, _ESRI_GREY))
    return any(each.mean() > 0.8 for each in near)


def _sample(content: bytes) -> bytes | None:
    """The RGB values of a grid of pixels. A JPEG is read to its end, but decoded small."""
    from PIL import Image

    try:
        with open_image(content) as image:
            image.draft("RGB", (256, 256))
            return image.resize((32, 32), Image.Resampling.NEAREST).convert("RGB").tobytes()
    except InputError:
        return None


@functools.lru_cache(maxsize=8)
def placeholder(width: int, height: int) -> bytes:
    """A grey JPEG that `is_placeholder` knows."""
    from PIL import Image

    return to_jpeg(Image.new("RGB", (width, height), _GOOGLE_GREY), quality=75)


def image_reply(content: bytes, media_type: str = "") -> Reply:
    """An image as it is or, for a request that names a format, in that one."""
    if media_type and media_type != image_type(content):
        with open_image(content) as image:
            # Compressing a photo as PNG saves a quarter of its size, in three times the time.
            kind = media_type.removeprefix("image/")
            image.convert("RGB").save(file := io.BytesIO(), kind, compress_level=0)
        content = file.getvalue()
    return Reply(200, {"content-type": image_type(content)}, content)
