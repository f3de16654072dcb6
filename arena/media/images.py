"""An image's blind copy: an 8-bit sRGB PNG, rebuilt from the pixels, with no other chunk."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from arena.errors import ArenaError

MAX_PIXELS = 50_000_000
MAX_SIDE = 65_535
"""Each row costs memory too, so a column of pixels would take gigabytes."""
LONGEST_SIDE = 4_096
"""A larger image is reduced to this in its blind copy."""

_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
# Pillow has no one error for a file that it cannot decode.
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    EOFError,
    RuntimeError,
    LookupError,
    struct.error,
)
_MARGIN = (128, 128, 128)
# Data hidden in alpha's low bits would pass into the colours when the image is flattened.
_COARSE_ALPHA = [round((value >> 2) * 255 / 63) for value in range(256)]
_HIDDEN_IN_COLOURS = b"stealth_rgb"
"""How Stable Diffusion's web interfaces begin the settings that they hide in the lowest bits."""


def blind_image(data: bytes) -> tuple[bytes, str, tuple[int, int]] | None:
    """The blind copy, the original's suffix and the copy's size; None if this is no image."""
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as opened:
            _check(opened)
            opened.verify()  # a PNG's checksums, which decoding passes over
        with Image.open(BytesIO(data), formats=_FORMATS) as opened:
            suffix = "jpg" if opened.format in ("JPEG", "MPO") else str(opened.format).lower()
            _turn_upright(opened)
            image = _without_hidden_text(_flattened(opened))
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
            return _png(image), suffix, image.size
    except UnidentifiedImageError:
        return None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_many_pixels() from None
    except _DAMAGE:
        fault = "is damaged or cut short. Save or download it again."
        raise ArenaError(fault, code="damaged_media") from None


def _check(image: Image.Image) -> None:
    """Refuse by the header alone, before any pixel is decoded."""
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise _too_many_pixels()
    # The second picture of a camera's JPEG is a preview or a depth map.
    if getattr(image, "is_animated", False) and image.format != "MPO":
        fault = "is an animation, or has several pages. Save one still image."
        raise ArenaError(fault, code="animated_image")
    if image.mode in ("I", "F"):
        fault = "has 32-bit or signed values, with no fixed white. Save it with 8 or 16 bits."
        raise ArenaError(fault, code="unknown_media_format")


def _too_many_pixels() -> ArenaError:
    fault = (
        f"has over the limit of {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side. Make it smaller."
    )
    return ArenaError(fault, code="too_many_pixels", limit=MAX_PIXELS)


def _turn_upright(image: Image.Image) -> None:
    image.load()
    tags = image.getexif()
    for tag in set(tags) - {ExifTags.Base.Orientation}:  # Pillow would fail to rewrite an odd one
        del tags[tag]
    ImageOps.exif_transpose(image, in_place=True)


def _flattened(image: Image.Image) -> Image.Image:
    """The image in sRGB, on white where it is transparent."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    alpha = None
    if image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA")
        image = image.convert("RGBA")
        alpha = image.getchannel("A").point(_COARSE_ALPHA)
        image = image.convert("L" if grey else "RGB")
    elif image.mode not in ("L", "RGB", "CMYK", "LAB"):
        image = image.convert("RGB")
    if profile:
        # A browser too ignores a profile that is damaged, or is for another kind of image.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB")  # type: ignore[assignment]
    flat = Image.new("RGB", image.size, "white")  # a new image has none of the old one's tags
    flat.paste(image.convert("RGB"), mask=alpha)
    return flat


def _without_hidden_text(image: Image.Image) -> Image.Image:
    pixels = 8 * len(_HIDDEN_IN_COLOURS)
    corner = image.crop((0, 0, min(image.width, pixels), min(image.height, pixels)))
    bits = np.asarray(corner).swapaxes(0, 1).ravel() & 1
    if np.packbits(bits).tobytes().startswith(_HIDDEN_IN_COLOURS):
        return image.point([value & 0xFE for value in range(256)] * 3)
    return image


def at_one_size(copies: Sequence[bytes], size: tuple[int, int]) -> list[bytes]:
    """Blind copies, each enlarged to fit ``size``, with grey margins if it has another shape."""
    fitted = []
    for copy in copies:
        with Image.open(BytesIO(copy), formats=["PNG"]) as image:
            if image.size != size:
                copy = _png(ImageOps.pad(image, size, Image.Resampling.LANCZOS, _MARGIN))
        fitted.append(copy)
    return fitted


def reduced(copy: bytes, longest_side: int) -> bytes:
    """A blind copy as a JPEG that is no longer than this."""
    with Image.open(BytesIO(copy), formats=["PNG"]) as image:
        image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
        image.save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _png(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "PNG", compress_level=2)  # higher levels take far longer, and save little
    return file.getvalue()
