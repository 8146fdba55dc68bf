"""Still pictures on disk."""

import re
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from workbench.core.errors import WorkbenchError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pnm"}
)
MAX_PIXELS = 64_000_000
_READERS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_FAULTS = (OSError, ValueError, SyntaxError, EOFError)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is stricter
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # about damaged tags, which do no harm


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2.jpg` before `10.jpg`."""
    parts = re.split(r"([0-9]{1,100})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def is_image(path: Path) -> bool:
    """Whether its name is that of a picture, and not of a hidden file."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def image_files(folder: Path) -> list[Path]:
    """The pictures directly in a folder, in natural name order."""
    try:
        return sorted(filter(is_image, folder.iterdir()), key=lambda path: natural_key(path.name))
    except OSError as error:
        raise WorkbenchError(f"{folder}: cannot be read: {error.strerror}") from error


def image_size(path: Path) -> tuple[int, int]:
    """Width and height of the upright picture, from its header."""
    try:
        with _open(path) as picture:
            on_its_side = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return picture.size[::-1] if on_its_side else picture.size
    except _FAULTS as error:
        raise _unreadable(path, error) from error


def read_image(path: Path) -> np.ndarray:
    """The upright picture as BGR `uint8`."""
    try:
        with _open(path) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
                return np.dstack([(np.asarray(picture) >> 8).astype(np.uint8)] * 3)
            colour = picture if picture.mode == "RGB" else picture.convert("RGB")
            pixels = bytearray(colour.tobytes("raw", "BGR"))
            return np.frombuffer(pixels, np.uint8).reshape(colour.height, colour.width, 3)
    except _FAULTS as error:
        raise _unreadable(path, error) from error


def _open(path: Path) -> Image.Image:
    too_large = WorkbenchError(f"{path}: is over the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        picture = Image.open(path, formats=_READERS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    if picture.width * picture.height > MAX_PIXELS:
        picture.close()
        raise too_large
    return picture


def _unreadable(path: Path, error: Exception) -> WorkbenchError:
    return WorkbenchError(f"{path}: {getattr(error, 'strerror', None) or 'is damaged, or is not a picture'}")
