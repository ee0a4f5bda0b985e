"""Families and media that come from users' files: HDF5 arrays and PNG images."""

import json
import struct
import zlib

import h5py
import numpy as np
import pytest
from PIL import Image
from support import read, shards, small_config
from support.inputs import (
    SHAPE,
    family_config,
    fingerprint,
    initial,
    levels,
    medium_config,
    noise,
    refusal,
    save_h5,
)

LUMA = np.array([0.299, 0.587, 0.114])


def save_png(path, samples, depth, colour_type, chunks=(), interlaced=False):
    """Any kind of PNG, from [row, column, channel] integers; Pillow writes only some."""
    samples = np.atleast_3d(samples)
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    data = b""
    for top, left, down, across in adam7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            data += b"\0" + np.packbits(bits.astype(np.uint8)).tobytes()
    header = struct.pack(">IIBBBBB", *samples.shape[1::-1], depth, colour_type, 0, 0, interlaced)
    content = b"\x89PNG\r\n\x1a\n"
    for kind, body in [(b"IHDR", header), *chunks, (b"IDAT", zlib.compress(data)), (b"IEND", b"")]:
        content += struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    path.write_bytes(content)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f4", "i1", "u1", ">i2", "u4", "i8", "?"])
def test_an_array_of_any_number_type_is_the_initial_field(gen, dtype):
    values = (levels(100) / 3).astype(dtype)
    save_h5(gen, values)
    assert np.array_equal(initial(gen, "in.h5", dataset="u")[0], values)


@pytest.mark.parametrize("options", [{}, {"chunks": (2, 16, 8), "compression": "gzip", "shuffle": True}])
def test_entries_follow_the_sample_index_and_may_start_over(gen, options):
    values = noise(3, *SHAPE)
    save_h5(gen, values, dataset="group/u", **options)
    save_h5(gen, np.arange(40), dataset="x")
    assert np.array_equal(initial(gen, "in.h5", samples=5, entries="restart"), values[[0, 1, 2, 0, 1]])


def test_index_and_amplitude_choose_and_scale(gen):
    values = noise(4, *SHAPE)
    save_h5(gen, values)
    folder = gen.dataset(family_config("in.h5", samples=12, index={"choice": [1, 3]}, amplitude=-2))
    drawn = [json.loads(text)["sources"][0]["index"] for text in read(folder, "parameters")]
    assert set(drawn) == {1, 3}
    assert np.array_equal(read(folder, "input")[:, 0], -2 * values[drawn])
    assert "index" in refusal(gen, family_config("in.h5", index=4))


@pytest.mark.parametrize("shape", [(2, 1, *SHAPE), (2, *SHAPE, 1)])
def test_a_channel_axis_is_ignored(gen, shape):
    save_h5(gen, noise(*shape))
    assert np.array_equal(initial(gen, "in.h5", samples=2), noise(*shape).squeeze())


def test_a_3d_array(gen):
    save_h5(gen, noise(2, 12, 10, 8))
    assert np.array_equal(initial(gen, "in.h5", samples=2, shape=(12, 10, 8)), noise(2, 12, 10, 8))


def test_a_file_evolves_like_the_source_that_it_holds(gen):
    exact = {"scheme": "exact"}  # which keeps every mode of either
    drawn = gen.dataset(small_config(solver=exact))
    config = small_config(
        solver=exact, families=[{"type": "file", "path": str(shards(drawn)[0]), "dataset": "input"}]
    )
    assert np.array_equal(read(gen.dataset(config), "target"), read(drawn, "target"))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_grey_images_give_their_stored_level_whatever_their_gamma(gen, depth, interlaced):
    grey = levels(2**depth)
    save_png(gen.folder / "a.png", grey, depth, 0, [(b"gAMA", struct.pack(">I", 30000))], interlaced)
    assert np.array_equal(initial(gen, "a.png")[0], grey / (2**depth - 1))


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize(("colour_type", "channels"), [(2, 3), (4, 2), (6, 4)])
def test_colour_gives_luma_and_opacity_scales_it(gen, colour_type, channels, depth):
    samples = levels(2**depth, *SHAPE, channels)
    save_png(gen.folder / "a.png", samples, depth, colour_type)
    shares = samples / (2**depth - 1)
    want = shares[..., :3] @ LUMA if channels > 2 else shares[..., 0]
    want = want * shares[..., -1] if channels != 3 else want
    np.testing.assert_allclose(initial(gen, "a.png")[0], want, rtol=1e-14, equal_nan=False)


@pytest.mark.parametrize("depth", [2, 8])
def test_palette_images_with_transparency(gen, depth):
    palette, opacity, index = levels(256, 4, 3), np.array([0, 128, 255, 255]), levels(4)
    chunks = [(b"PLTE", bytes(palette.flat)), (b"tRNS", bytes(opacity[:2].flat))]
    save_png(gen.folder / "a.png", index, depth, 3, chunks)
    want = (palette @ LUMA * opacity / 255**2)[index]
    np.testing.assert_allclose(initial(gen, "a.png")[0], want, rtol=1e-14, equal_nan=False)


@pytest.mark.parametrize(("ink", "hidden"), [(0, 0), (0, 255), (255, 0), (255, 255)])
def test_a_drawing_on_a_transparent_background_is_its_strokes(gen, ink, hidden):
    pixels = np.full((*SHAPE, 4), [hidden, hidden, hidden, 0], np.uint8)
    pixels[10:12, 5:20] = [ink, ink, ink, 255]
    pixels[12, 5:20] = [ink, ink, ink, 51]
    Image.fromarray(pixels).save(gen.folder / "a.png")
    assert np.array_equal(initial(gen, "a.png")[0], pixels[..., 3] / 255)


@pytest.mark.parametrize(
    ("path", "order"), [("set [1]", [0, 1, 2, 3]), ("set [1]/", [0, 1, 2, 3]), ("set [1]/a*.png", [1, 2])]
)
def test_folders_and_patterns_are_read_in_the_order_of_their_numbers(gen, path, order):
    folder = gen.folder / "set [1]"
    folder.mkdir()
    for level, name in enumerate(["Z.PNG", "a9.png", "a010.png", "é.png"]):
        Image.fromarray(np.full(SHAPE, 1 + level, np.uint8)).save(folder / name, "PNG")
    for other in ["notes.txt", "README", "info.json", "._a9.png"]:
        (folder / other).write_text("no image")
    assert list(initial(gen, path, samples=len(order))[:, 0, 0]) == [(1 + level) / 255 for level in order]


@pytest.mark.parametrize("ending", ["npy", "csv", "bin"])
def test_a_picture_does_not_hide_the_other_files_of_its_folder(gen, ending):
    (gen.folder / "fields").mkdir()
    Image.fromarray(levels(256).astype(np.uint8)).save(gen.folder / "fields/look.png")
    for number in range(3):
        (gen.folder / f"fields/f{number}.{ending}").write_text("1")
    assert f"such as f0.{ending} and look.png" in refusal(gen, family_config("fields"))


def test_paths_are_relative_to_the_config(gen):
    save_h5(gen, noise(*SHAPE))
    (gen.folder / "elsewhere").mkdir()
    gen.run("--config", gen.write(family_config("in.h5")), "--output", "a", cwd=gen.folder / "elsewhere")
    gen.run("--config", "a/config.json", "--output", "b", cwd=gen.folder / "elsewhere")
    assert np.array_equal(read(gen.folder / "elsewhere/b", "input")[0, 0], noise(*SHAPE))


def with_value(value):
    values = np.zeros((3, *SHAPE))
    values[2, 7, 5] = value
    return values


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.zeros((32, 40)), ["[32, 40]", "[40, 32]", "transpose"]),
        (np.zeros((5, 41, 32)), ["[5, 41, 32]", "[40, 32]", "grid.shape"]),
        (np.zeros((40, 32, 5)), ["[40, 32, 5]", "entries_last"]),
        (np.zeros((2, 2, 40, 32)), ["[2, 2, 40, 32]", "one more in front"]),
        (np.zeros(40), ["[40]"]),
        (1.5, ["shape []"]),
        (np.zeros((0, 40, 32)), ["no entries"]),
        (np.zeros(SHAPE, complex), ["real numbers"]),
        (np.zeros(SHAPE, "S3"), ["real numbers"]),
        (with_value(np.nan), ["NaN", "entry 2", "[7, 5]"]),
        (with_value(-np.inf), ["infinity", "entry 2", "[7, 5]"]),
    ],
)
def test_a_wrong_array_is_explained(gen, values, words):
    save_h5(gen, values)
    message = refusal(gen, family_config("in.h5", dataset="u"))
    assert [word for word in ["in.h5", *words] if word not in message] == []


@pytest.mark.parametrize(
    ("path", "keys", "words"),
    [
        ("absent.h5", {}, ["absent.h5", "No such file"]),
        ("absent*.png", {}, ["matches no files"]),
        ("empty", {}, ["no arrays and no images"]),
        ("two.h5", {}, ["several", '"u", "v"']),
        ("two.h5", {"dataset": "w"}, ['no dataset "w"', '"u", "v"']),
        ("two.h5", {"dataset": "v"}, ["lzf", "gzip"]),
        ("cut.h5", {}, ["cut.h5", "HDF5"]),
        ("photo.jpg", {}, ["JPEG", "save it as PNG"]),
        ("[gt][ow]*", {}, ["good.png is a PNG image", "two.h5 is an HDF5 file"]),
        ("cut.png", {}, ["cut.png", "not a whole PNG"]),
        ("turned.png", {}, ["[32, 40] as [height, width]", "transpose"]),
        ("good.png", {"shape": (50, 50)}, ["resize", "[40, 32]"]),
        ("good.png", {"shape": (40, 32, 8)}, ["three axes"]),
        ("good.png", {"dataset": "u"}, ['leave out "dataset"']),
        ("[gt]*.png", {}, ["turned.png"]),
    ],
)
def test_a_wrong_file_is_explained(gen, path, keys, words):
    (gen.folder / "empty").mkdir()
    save_h5(gen, noise(*SHAPE), "two.h5")
    save_h5(gen, np.zeros(SHAPE), "two.h5", "v", compression="lzf")
    for name, grey in {"good.png": levels(256), "turned.png": levels(256).T, "photo.jpg": levels(9)}.items():
        Image.fromarray(grey.astype(np.uint8)).save(gen.folder / name)
    (gen.folder / "cut.png").write_bytes((gen.folder / "good.png").read_bytes()[:-200])
    (gen.folder / "cut.h5").write_bytes((gen.folder / "two.h5").read_bytes()[:5000])
    message = refusal(gen, family_config(path, **keys))
    assert [word for word in words if word not in message] == []


def test_the_fingerprint_follows_the_values_and_nothing_else(gen):
    values = levels(100, 2, *SHAPE)
    changed = values.copy()
    changed[1, -1, -1] += 1
    save_h5(gen, values.astype("f8"), "first.h5")
    save_h5(gen, values.astype(">i2"), "repacked.h5", compression="gzip")
    save_h5(gen, changed, "changed.h5")
    save_h5(gen, values[::-1], "reordered.h5")
    first, repacked, *others = (
        fingerprint(gen, family_config(f"{name}.h5"))
        for name in ["first", "repacked", "changed", "reordered"]
    )
    assert first == repacked
    assert len({first, *others}) == 3


@pytest.mark.parametrize("make_config", [family_config, medium_config])
def test_a_dataset_is_not_resumed_from_an_edited_file(gen, make_config):
    save_h5(gen, np.full(SHAPE, 1.5))
    arguments = ["--config", gen.write(make_config("in.h5")), "--output", "out"]
    gen.run(*arguments)
    before = shards(gen.folder / "out")[0].read_bytes()
    gen.run(*arguments)
    with h5py.File(gen.folder / "in.h5", "r+") as file:
        file["u"][3, 4] = 1.25
    gen.run(*arguments, status=2)
    assert shards(gen.folder / "out")[0].read_bytes() == before


@pytest.mark.parametrize(("key", "field"), [("speed", "speed_of_sound"), ("density", "density")])
def test_an_array_is_the_medium(gen, key, field):
    values = (1 + levels(256, 2, *SHAPE) / 255).astype("f4")
    save_h5(gen, values)
    folder = gen.dataset(medium_config("in.h5", key=key, dataset="u"))
    assert np.array_equal(read(folder, f"t0_fields/{field}"), values)


def test_a_medium_beyond_its_range_is_refused(gen):
    save_h5(gen, np.full(SHAPE, 2.5))
    message = refusal(gen, medium_config("in.h5"))
    assert "range" in message
    assert "2.5" in message


def test_an_image_spans_the_range_of_a_medium(gen):
    Image.fromarray(levels(256).astype(np.uint8)).save(gen.folder / "a.png")
    speed = read(gen.dataset(medium_config("a.png", (1, 3))), "t0_fields/speed_of_sound")
    np.testing.assert_allclose(speed[1], 1 + 2 * levels(256) / 255, rtol=2e-7, equal_nan=False)


def test_brightness_and_equal_values_are_different_media(gen):
    Image.fromarray(np.full(SHAPE, 255, np.uint8)).save(gen.folder / "a.png")
    save_h5(gen, np.ones(SHAPE))
    assert fingerprint(gen, medium_config("a.png")) != fingerprint(gen, medium_config("in.h5"))


@pytest.mark.parametrize(("side", "status"), [("wall", 0), (["wall", "open"], 0), (["open", "wall"], 2)])
def test_a_start_that_an_open_side_cuts_off_has_short_waves(gen, side, status):
    """Rows that are close enough for the wide hump would alias the jump at its edge."""
    x, y = np.indices((40, 32))
    np.save(gen.folder / "hump.npy", np.exp(-((x - 20) ** 2 + (y + 0.5) ** 2) / 8**2))
    config = family_config("hump.npy") | {"boundary": {"x": "wall", "y": side}, "time": {"steps": 8}}
    config["receivers"] = {"positions": [[0.5, 0.4]], "every": 8}
    assert ("aliased" in gen.run("--config", gen.write(config), status=status).stderr) == bool(status)
