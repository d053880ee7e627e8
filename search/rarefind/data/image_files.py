"""One image: from a path, bytes or an array to upright RGB pixels."""

import base64
import hashlib
import io
import os
import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"),
)
MOST_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM")
_TURNS = {
    **{2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"},
    **{6: "ROTATE_270", 7: "TRANSVERSE", 8: "ROTATE_90"},
}
_BASE64_STARTS = ("/9j/", "iVBOR", "R0lGO", "UklGR", "SUkqA", "TU0AK", "data:image/")


class UnreadableImage(ValueError):
    """Its message is the reason, in a few words."""


def is_image_name(name: object) -> bool:
    return isinstance(name, str | os.PathLike) and os.fspath(name).strip().lower().endswith(
        SUFFIXES
    )


def is_path(source: object) -> bool:
    """Text is a path unless it is an image in base64, as JSON requests carry them."""
    if isinstance(source, str):
        return is_image_name(source) or not source.startswith(_BASE64_STARTS)
    return isinstance(source, os.PathLike)


def content_of(source: Any) -> bytes:
    """The bytes of the image's file. Pixels in memory are given those of a lossless one."""
    try:
        if is_path(source):
            return Path(source).read_bytes()
        if isinstance(source, str):
            return base64.b64decode(source.rpartition(",")[2])
        if isinstance(source, bytes | bytearray):
            return bytes(source)
        if isinstance(source, np.ndarray):
            source = Image.fromarray(source if source.dtype == np.uint8 else _eight_bit(source))
        if isinstance(source, Image.Image):
            _upright_rgb(source).save(file := io.BytesIO(), "BMP")
            return file.getvalue()
    except (OSError, ValueError, TypeError) as error:
        raise UnreadableImage(str(getattr(error, "strerror", None) or error).lower()) from None
    raise UnreadableImage("no image is given")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def decoded(content: bytes, side: int) -> Image.Image:
    """A large JPEG is decoded at a reduced scale that still leaves twice `side`."""
    too_large = UnreadableImage(f"over the limit of {MOST_PIXELS // 10**6} million pixels")
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        image.draft(None, (2 * side, 2 * side))
        return _upright_rgb(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnreadableImage:
        raise
    except Image.UnidentifiedImageError:
        raise UnreadableImage("not in a known image format" if content else "empty") from None
    except OSError, ValueError, TypeError, SyntaxError, EOFError, struct.error:
        raise UnreadableImage("damaged or cut short") from None


def quietly() -> warnings.catch_warnings:
    """Pillow warns of large images and of odd metadata. Enter this outside any thread pool."""
    return warnings.catch_warnings(action="ignore")


def _upright_rgb(image: Image.Image) -> Image.Image:
    image.load()  # Which turns a TIFF. Pillow's own function for the rest fails on odd tags.
    if (turn := _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(Image.Transpose[turn])
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bit(np.asarray(image)))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bit(pixels: Any) -> Any:
    """Scanners put 10 to 14 bits in a 16-bit file, so the scale is the depth that is in use."""
    is_float = pixels.dtype.kind == "f"
    pixels = np.nan_to_num(pixels.astype(np.float32))
    pixels -= min(pixels.min(), 0)
    full_scales = [1] * is_float + [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    full = next((scale for scale in full_scales if pixels.max() <= scale), pixels.max())
    return (pixels * (255 / full)).round().astype(np.uint8)
