"""Photos as cameras and people leave them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageEnhance, ImageOps

import rarefind
from pictures import photo_folder, picture
from rarefind.config.settings import Settings
from rarefind.data import image_files
from rarefind.data.splits import Splitter
from rarefind.study.plan import read_table


def saved(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def turned(image):
    (exif := Image.Exif())[274] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), "JPEG", quality=98, exif=exif)


def deep(image, factor):
    return Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * factor)


GREY = picture(0)
COLOUR = picture(1, (0.9, 0.5, 0.2))


@pytest.mark.parametrize(
    ("expected", "content"),
    [
        (COLOUR, saved(COLOUR.convert("RGBA"), "PNG")),
        (COLOUR, saved(COLOUR.convert("CMYK"), "JPEG", quality=98)),
        (COLOUR, saved(COLOUR.quantize(256), "GIF")),
        (COLOUR, saved(COLOUR, "WEBP", lossless=True)),
        (COLOUR, turned(COLOUR)),
        (GREY, saved(GREY.convert("L"), "PNG")),
        (GREY, saved(GREY.convert("LA"), "PNG")),
        (GREY, saved(deep(GREY, 257), "PNG")),
        (GREY, saved(deep(GREY, 16), "TIFF")),
        (GREY, saved(Image.fromarray(np.asarray(GREY.convert("L"), np.float32) / 255), "TIFF")),
        (Image.new("RGB", (9, 9), "white"), saved(Image.new("RGBA", (9, 9), (9, 9, 9, 0)), "PNG")),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else "image",
)
def test_every_form_gives_the_same_pixels(expected, content):
    found = np.asarray(image_files.decoded(content, 224), float)
    assert np.abs(found - np.asarray(expected)).mean() < 2


def test_a_large_photo_is_decoded_small_but_no_smaller_than_needed():
    assert image_files.decoded(saved(picture(0, size=(4000, 3000)), "JPEG"), 224).size == (
        1000,
        750,
    )


def test_an_untidy_folder_is_read_and_what_is_unreadable_is_named():
    folder = photo_folder("download/photos", (12, 10))
    (folder / "rust/field 2/day 1").mkdir(parents=True)
    picture(100).save(folder / "rust/field 2/day 1/É.JPEG")
    for hidden in ("rust/.ipynb_checkpoints/a.jpg", "__MACOSX/rust/a.jpg", "rust/._a.jpg"):
        (folder / hidden).parent.mkdir(parents=True, exist_ok=True)
        picture(101).save(folder / hidden)
    (folder / "rust/loop").symlink_to(folder.resolve())
    (folder / "healthy/notes.txt").write_text("stray")
    picture(102).save(folder / "cover.png")
    (folder / "healthy/empty.jpg").touch()
    (folder / "healthy/page.jpg").write_text("<html>")
    (folder / "healthy/half.jpg").write_bytes(saved(picture(103, size=(400, 400)), "JPEG")[:2000])
    Image.new("1", (11_000, 11_000)).save(folder / "healthy/huge.png")
    found = rarefind.inspect("download")
    assert found["data"]["classes"] == {"healthy": 12, "rust": 11}
    said = " ".join(found["warnings"])
    for part in ("empty.jpg (empty", "page.jpg (not in", "half.jpg (damaged", "huge.png (over the"):
        assert part in said
    assert "1 row without a label" in said


@pytest.mark.parametrize(
    ("folders", "message"),
    [(["all"], "a folder of images for each class"), (["train/a", "test/a"], "splits and not")],
)
def test_folders_that_are_not_classes_are_refused(folders, message):
    for seed, name in enumerate(folders):
        Path("photos", name).mkdir(parents=True)
        picture(seed).save(Path("photos", name, "a.png"))
    with pytest.raises(rarefind.InputError, match=message):
        rarefind.inspect("photos")


@pytest.mark.parametrize("seed", range(3))
def test_look_alikes_stay_on_one_side_and_others_stay_apart(seed):
    folder = photo_folder(sizes=(50, 30), first=100 * seed)
    changes = [
        ImageOps.mirror,
        lambda image: image.resize((200, 170)),
        lambda image: ImageEnhance.Brightness(image).enhance(0.9),
        lambda image: image.crop((1, 1, 95, 79)),
    ]
    for file, change in zip(sorted(folder.glob("*/*"))[::4], changes * 5, strict=True):
        change(Image.open(file)).save(file.with_suffix(".copy.jpg"), quality=50)
    table, _ = read_table(folder, None, None, settings := Settings())
    originals = pd.Series([Path(path).name.partition(".")[0] for path in table.image_paths])
    assert np.array_equal(pd.factorize(table.look_alikes)[0], pd.factorize(originals)[0])
    splits = Splitter(table, settings, seed).main()
    assert (pd.DataFrame(splits.roles.T).groupby(originals).nunique() == 1).all(axis=None)


def test_images_that_share_a_layout_are_not_all_look_alikes():
    for seed in range(60):
        Path(folder := f"scans/{seed % 2}").mkdir(parents=True, exist_ok=True)
        Image.blend(picture(999), picture(seed), 0.15).save(f"{folder}/{seed}.png")
    assert rarefind.inspect("scans")["columns"][0]["distinct"] == 60


def test_one_picture_under_two_labels_is_reported():
    folder = photo_folder(sizes=(12, 12))
    Image.open(folder / "healthy/3.jpg").resize((64, 54)).save(folder / "rust/again.png")
    assert (
        "healthy/3.jpg (healthy) and rust/again.png (rust)"
        in rarefind.inspect(folder)["warnings"][0]
    )


def test_the_repeated_lettuce_photos_are_found(data):
    table, _ = read_table(data / "lettuce-small", None, None, Settings())
    same = np.triu(table.look_alikes[:, None] == table.look_alikes, 1)
    assert 19 <= same.sum() <= 26
    assert (same & (table.labels[:, None] != table.labels)).sum() >= 8


def test_file_names_whose_files_are_absent_are_only_identifiers(frame):
    found = rarefind.inspect(frame.assign(file=[f"{i}.jpg" for i in frame.index]), target="label")
    assert "image" not in [column["type"] for column in found["columns"]]


@pytest.mark.parametrize("form", ["JPEG", "TIFF", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation, form):
    (exif := Image.Exif())[274] = orientation
    content = saved(COLOUR, form, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert np.array_equal(image_files.decoded(content, 224), expected)


def test_a_mistyped_tag_does_not_spoil_a_photo():
    (exif := Image.Exif()).update({274: 6, 296: 2})
    content = saved(COLOUR, "JPEG", exif=exif).replace(b"\x01\x28\x00\x03", b"\x01\x28\x00\x02")
    assert image_files.decoded(content, 224).size == COLOUR.size[::-1]


def test_a_few_photos_with_many_copies_each_are_still_kept_together():
    for file in sorted(photo_folder(sizes=(12, 12)).glob("*/*")):
        for copy in range(4):
            Image.open(file).save(file.with_suffix(f".{copy}.jpg"), quality=60 + copy)
    table, _ = read_table("photos", None, None, settings := Settings())
    roles = pd.DataFrame(Splitter(table, settings, 0).main().roles.T)
    assert (roles.groupby(table.look_alikes).nunique() == 1).all(axis=None)
