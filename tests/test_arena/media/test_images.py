"""The blind copies of images, tested by their bytes."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from arena.media import images
from arena.media.blind import blind_copy
from arena.media.shown import shown_pair
from arena.store import media
from tests.media import image, saved

CANARY = "made-by-zebra"


def chunks(png):
    """The kinds of chunk in a PNG, and whatever follows the last."""
    kinds, at = [], 8
    while b"IEND" not in kinds:
        kinds.append(png[at + 4 : at + 8])
        at += 12 + int.from_bytes(png[at : at + 4])
    return set(kinds), png[at:]


def pixels(data):
    return np.asarray(Image.open(BytesIO(data))).astype(int)


def shown(data):
    """The pixels of the blind copy, which must hold nothing else."""
    copy = blind_copy(data)[1]
    assert chunks(copy) == ({b"IHDR", b"IDAT", b"IEND"}, b"")
    assert copy[24:29] == bytes([8, 2, 0, 0, 0])  # 8-bit RGB, not interlaced
    return pixels(copy)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "WEBP", "TIFF", "GIF", "BMP"])
def test_a_copy_has_the_same_pixels_and_nothing_else(form):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x0131] = CANARY
    text.add_text("parameters", CANARY)
    tags = {"exif": exif, "pnginfo": text, "comment": CANARY, "xmp": CANARY.encode()}
    tagged = image(form=form, icc_profile=CANARY.encode(), dpi=(300, 300), **tags) + CANARY.encode()
    assert (shown(tagged) == np.asarray(Image.open(BytesIO(tagged)).convert("RGB"))).all()
    assert blind_copy(tagged)[1] == blind_copy(image(form=form))[1]


def test_real_generators_leave_no_trace_but_pixels(shared_data):
    paths = sorted((shared_data / "image_metadata").glob("*.*g"))
    for path in paths:
        original = np.asarray(Image.open(path).convert("RGB"))
        assert (shown(path.read_bytes()) == original).all(), path.name
    assert len(paths) == 7


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_orientation_is_applied(form):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert (shown(image(form=form, exif=exif)) == np.rot90(pixels(image()), -1)).all()


def test_a_photograph_with_a_tag_of_the_wrong_type_is_read():
    exif = Image.Exif()
    exif[0x0112], exif[0x011A] = 6, 72.0
    data = image(form="JPEG", exif=exif)
    odd = data.replace(b"\1\x1a\0\5", b"\1\x31\0\5")  # the software's name is a fraction
    assert odd != data
    assert (shown(odd) == np.rot90(pixels(data), -1)).all()


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = saved(Image.new("RGB", (2, 2), (200, 0, 0)), icc_profile=swapped)
    assert shown(red)[0, 0].tolist() == pytest.approx([0, 0, 200], abs=1)


@pytest.mark.parametrize(
    ("picture", "form", "colour"),
    [
        (Image.new("I;16", (2, 2), 0x8040), "PNG", [128] * 3),
        (Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "TIFF", [0, 255, 255]),
        (Image.new("P", (2, 2), (9, 99, 199)), "PNG", [9, 99, 199]),
        (Image.new("1", (2, 2), 1), "PNG", [255] * 3),
        (Image.new("LA", (2, 2), (0, 128)), "PNG", [127] * 3),
        (Image.new("RGBA", (2, 2), (1, 2, 3, 0)), "PNG", [255] * 3),
    ],
)
def test_every_mode_keeps_its_colour(picture, form, colour):
    assert shown(saved(picture, form))[0, 0].tolist() == pytest.approx(colour, abs=2)


def test_text_in_the_lowest_bits_does_not_survive():
    bits = np.resize(np.unpackbits(np.frombuffer(b"stealth_rgbinfo" + b"zebra", np.uint8)), 768)
    in_alpha = np.zeros((24, 32, 4), np.uint8)
    in_alpha[..., 3] = 254 + bits.reshape(24, 32)
    in_colours = 100 + bits.reshape(16, 16, 3).swapaxes(0, 1)
    for hiding in (in_alpha, in_colours):
        assert np.ptp(shown(saved(Image.fromarray(hiding)))) == 0


def test_a_very_large_image_is_reduced(monkeypatch):
    monkeypatch.setattr(images, "LONGEST_SIDE", 12)
    described = blind_copy(image())[0]
    assert (described.width, described.height) == (12, 8)


def test_a_pair_has_one_pixel_size_and_one_length_and_the_larger_is_untouched(folder):
    given = image(size=(60, 40)), saved(Image.new("RGB", (10, 10), "red"))
    with folder.db.write() as connection:
        copies = zip(given, map(blind_copy, given), strict=True)
        ids = [media.add(connection, about, data, copy) for data, (about, copy) in copies]
    large, small = (one.content for one in shown_pair(folder.db, *ids, level=True))
    assert (len(large), large[:33]) == (len(small), small[:33])
    assert (pixels(large) == pixels(given[0])).all()
    assert chunks(small)[0] == chunks(large)[0]
    assert (pixels(small)[:, 10:50] == (255, 0, 0)).all()
    assert (pixels(small)[:, :10] == 128).all()
