"""transpose, multiply and crop, and axes that go by their names."""

import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
import wavegen
from PIL import Image
from support import parameters, read, small_config
from support.inputs import (
    SHAPE,
    assert_refused,
    family_config,
    fingerprint,
    initial,
    levels,
    medium_config,
    noise,
    save_h5,
)


@pytest.mark.parametrize("shape", [SHAPE, (12, 10, 8)])
def test_transpose_finds_the_entries_at_either_end(gen, shape):
    values = noise(14, *shape)
    each = np.array([entry.T for entry in values])
    stored = [values[0].T, each[1:4], np.asfortranarray(each[4:7]), values[7:10].T.copy(), values[10:].T]
    for number, array in enumerate(stored):
        np.save(gen.folder / f"{number}.npy", array)
    save_h5(gen, values.T, chunks=True)
    for path in ("*.npy", "in.h5"):
        assert np.array_equal(initial(gen, path, samples=14, shape=shape, transpose=True), values)


def test_a_cube_may_have_its_entries_at_either_end(gen):
    cube = noise(8, 8, 8)
    np.save(gen.folder / "a.npy", cube)
    each, last = cube.swapaxes(1, 2), np.moveaxis(cube, 2, 0)
    for word, want in {False: cube, "each": each, "all": cube.T, "entries_last": last}.items():
        assert np.array_equal(initial(gen, "a.npy", samples=8, shape=(8, 8), transpose=word), want)
    assert_refused(gen, family_config("a.npy", shape=(8, 8), transpose=True), "either end")


@pytest.mark.parametrize("shape", [(16, 16), (12, 10, 8)])
def test_entries_may_come_last_with_the_axes_in_order(gen, shape):
    values = noise(6, *shape)
    stored = np.moveaxis(values, 0, -1)
    np.save(gen.folder / "0.npy", stored[..., 0])
    np.save(gen.folder / "1.npy", stored[..., 1:4].copy())
    np.save(gen.folder / "2.npy", np.asfortranarray(stored[..., 4:]))
    save_h5(gen, stored, chunks=True)
    for path in ("*.npy", "in.h5"):
        assert np.array_equal(initial(gen, path, samples=6, shape=shape, transpose="entries_last"), values)


BOTH = '"all" if it holds [y, x, entries], or to "entries_last" if it holds [x, y, entries]'


def test_a_square_stack_with_its_entries_last_is_offered_both_readings(gen):
    np.save(gen.folder / "a.npy", noise(16, 16, 5))
    assert_refused(gen, family_config("a.npy", shape=(16, 16)), BOTH)


@pytest.mark.parametrize(
    ("stored", "keys", "refused"),
    [
        ((16, 16, 10), {"crop": "random"}, True),
        ((20, 16, 10), {"crop": "random"}, True),
        ((8, 8, 8), {}, True),
        ((8, 1, 8, 8), {}, False),
        ((10, 16, 16), {"crop": "random"}, False),
        ((7, 16, 10), {"crop": "random"}, False),
    ],
)
def test_entries_that_may_as_well_come_last_are_refused(gen, stored, keys, refused):
    np.save(gen.folder / "a.npy", noise(*stored))
    config = family_config("a.npy", shape=(8, 8), **keys)
    if refused:
        assert_refused(gen, config, "either end", BOTH, "false if it holds [entries, x, y]")
    else:
        assert np.isin(read(gen.dataset(config), "input"), noise(*stored)[0]).all()


@pytest.mark.parametrize(("shown", "axis"), [((16, 16, 1), 2), ((16, 16, 3), 2), ((3, 16, 16), 0)])
def test_matlab_73_is_read_as_matlab_shows_it(gen, shown, axis):
    with h5py.File(gen.folder / "in.h5", "w") as file:
        file.create_dataset("u", data=noise(*shown).T).attrs["MATLAB_class"] = np.bytes_("double")
        file["dx"] = [[10.0]]
    want = np.moveaxis(noise(*shown), axis, 0)
    for keys in ({}, {"transpose": True}):
        assert np.array_equal(initial(gen, "in.h5", samples=len(want), shape=(16, 16), **keys), want)
    assert np.array_equal(
        initial(gen, "in.h5", shape=(16, 16), transpose="each" if axis else "all")[0], want[0]
    )


def test_crop_of_entries_that_come_last(gen):
    np.save(gen.folder / "a.npy", noise(16, 16, 10))
    config = family_config("a.npy", samples=10, shape=(8, 8), crop="random", transpose="entries_last")
    assert_windows(gen.dataset(config), np.moveaxis(noise(16, 16, 10), 2, 0), (8, 8))


def test_an_image_may_be_transposed_and_multiplied(gen):
    Image.fromarray(levels(256).T.astype("u1")).save(gen.folder / "a.png")
    assert np.array_equal(initial(gen, "a.png", transpose=True, multiply=2)[0], levels(256) / 255 * 2)
    assert_refused(gen, medium_config("a.png", transpose=True, multiply=2), "multiply", "range")


def test_a_medium_has_the_range_of_its_multiplied_values(gen):
    kilometres = 1.5 + levels(9) / 4
    np.save(gen.folder / "a.npy", kilometres)
    folder = gen.dataset(small_config(medium={"speed": {"type": "file", "path": "a.npy", "multiply": 1000}}))
    assert np.array_equal(read(folder, "t0_fields/speed_of_sound")[0], 1000 * kilometres)
    assert '"range": [1500, 3500]' in (folder / "config.json").read_text()
    gen.run("verify", folder, "--resolve", 1)


def save_named(path, values, names, scales=False):
    """A name may be a dict, of a coordinate's name and its attributes."""
    with h5py.File(path, "w") as file:
        array = file.create_dataset("u", data=values)
        for axis, name in enumerate(names):
            attributes = dict(name) if isinstance(name, dict) else {"name": name}
            if scales and name:
                scale = file.create_dataset(attributes.pop("name"), data=np.arange(values.shape[axis]))
                scale.make_scale()
                scale.attrs.update(attributes)
                array.dims[axis].attach_scale(scale)
            elif not scales:
                array.dims[axis].label = name


# Each gives the array's axes, and which of them are the entries and then the grid's.
NAMED = [
    (["sample", "y", "x"], (0, 2, 1)),
    (["", "Depth (m)", "x_m"], (0, 1, 2)),
    (["model", "offset", "depth"], (0, 2, 1)),
    (["time", "x", "z"], (0, 2, 1)),
    (["z", "x", "y"], (0, 1, 2)),
    (["x", "y", "member"], (2, 0, 1)),
    (["lat", "time", "lon"], (1, 2, 0)),
    (["sample", "row", "column"], (0, 1, 2)),
    *(
        (["", *names.split()], (0, 2, 1))
        for names in ["south_north west_east", "yc xc", "YDim:grid XDim:grid"]
    ),
    *((["", *names.split()], (0, 2, 1)) for names in ["nav_lat nav_lon", "eta_rho xi_rho", "j i"]),
]
COORDINATES = [
    (["", {"name": "a", "axis": "Y"}, {"name": "b", "axis": np.bytes_("x")}], (0, 2, 1)),
    (["", {"name": "j", "axis": "X"}, {"name": "i", "axis": "Y"}], (0, 1, 2)),
]
NAMED_3D = [
    (["", "z", "y", "x"], (0, 3, 2, 1)),
    (["", "lat", "lon", "depth"], (0, 3, 2, 1)),
    (["time", "depth", "lat", "lon"], (0, 1, 3, 2)),
    (["", "x", "y", {"name": "lev", "axis": "Z", "positive": "down"}], (0, 3, 1, 2)),
]


@pytest.mark.parametrize(("cases", "scales"), [(NAMED, False), (NAMED + COORDINATES, True), (NAMED_3D, True)])
def test_named_axes_go_by_their_names_with_depth_first(gen, cases, scales):
    values = noise(len(cases), *[8] * len(cases[0][0]))
    for number, (names, _) in enumerate(cases):
        save_named(gen.folder / f"{number}.h5", values[number], names, scales)
    keys = {"samples": 8 * len(cases), "shape": values.shape[2:]}
    want = [stack.transpose(order) for stack, (_, order) in zip(values, cases, strict=True)]
    assert np.array_equal(initial(gen, "*.h5", **keys), np.concatenate(want))
    assert np.array_equal(initial(gen, "*.h5", transpose=False, **keys), np.concatenate(values))


def test_names_that_do_not_fit_the_grid_are_refused(gen):
    save_named(gen.folder / "in.h5", noise(*SHAPE), ["y", "x"])
    assert_refused(gen, family_config("in.h5"), "go by their names", '"transpose" to false')


def assert_windows(folder, entries, shape):
    """Each sample is the window that it records. Returns their corners."""
    drawn = [sample["sources"][0] for sample in parameters(folder)]
    for got, source in zip(read(folder, "input")[:, 0], drawn, strict=True):
        window = tuple(slice(low, low + size) for low, size in zip(source["crop"], shape, strict=True))
        assert np.array_equal(got, entries[source["index"]][window])
    return np.array([source["crop"] for source in drawn])


@pytest.mark.parametrize(
    ("stored", "shape", "keys"),
    [
        (noise(3, 29, 37), (8, 10), {}),
        (np.asfortranarray(noise(3, 29, 37)), (8, 10), {}),
        (noise(3, 29, 37), (8, 10), {"transpose": True}),
        (noise(1, 29, 8), (9, 8), {}),
        (noise(2, 19, 8, 30), (8, 8, 9), {}),
    ],
)
@pytest.mark.parametrize("path", ["a.npy", "in.h5"])
def test_crop_takes_the_window_that_the_sample_records(gen, stored, shape, keys, path):
    np.save(gen.folder / "a.npy", stored)
    save_h5(gen, stored, chunks=True, compression="gzip")
    folder = gen.dataset(family_config(path, samples=24, shape=shape, crop="random", **keys))
    corners = assert_windows(folder, stored.swapaxes(1, 2) if keys else stored, shape)
    assert len(np.unique(corners, axis=0)) > 10


def test_crop_reaches_every_corner(gen):
    np.save(gen.folder / "a.npy", noise(10, 9))
    folder = gen.dataset(family_config("a.npy", samples=60, shape=(8, 8), crop="random"))
    corners = assert_windows(folder, [noise(10, 9)], (8, 8))
    assert {*map(tuple, corners)} == {(x, y) for x in range(3) for y in range(2)}


def test_crop_of_images_of_several_sizes(gen):
    images = [levels(256, *size).astype("u1") for size in [(50, 70), SHAPE, (41, 32)]]
    for number, image in enumerate(images):
        Image.fromarray(image).save(gen.folder / f"{number}.png")
    folder = gen.dataset(family_config("*.png", samples=9, crop="random"))
    assert_windows(folder, [image / 255 for image in images], SHAPE)


def test_crop_of_an_array_that_is_read_in_pieces(gen):
    large = np.random.default_rng(3).integers(0, 256, (2100, 2050), "u1")
    np.save(gen.folder / "a.npy", large)
    config = family_config("a.npy", samples=4, crop="random")
    arguments = ["--config", gen.write(config), "--output", "out"]
    gen.run(*arguments)
    assert_windows(gen.folder / "out", [large], SHAPE)
    large[-1, -1] ^= 1
    np.save(gen.folder / "a.npy", large)
    assert "content" in gen.run(*arguments, status=2).stderr


def test_the_fingerprint_of_a_cropped_array_covers_its_shape(gen):
    np.save(gen.folder / "wide.npy", np.ones((8, 16)))
    np.save(gen.folder / "tall.npy", np.ones((16, 8)))
    wide, tall = (family_config(f"{name}.npy", shape=(8, 8), crop="random") for name in ("wide", "tall"))
    assert fingerprint(gen, wide) != fingerprint(gen, tall)


@pytest.mark.parametrize(
    ("shape", "keys", "words"),
    [
        ((50, 50), {}, '"crop" to "random"'),
        ((39, 39), {"crop": "random"}, "at least the grid's size"),
        ((32, 40), {}, '"transpose" to true'),
        ((32, 40, 3), {}, '"transpose" to "all"'),
        ((40, 32, 3), {}, '"transpose" to "entries_last" if it holds [x, y, entries]'),
        ((50, 50, 3), {}, '"crop" to "random"'),
        ((40, 32), {"transpose": True}, '"transpose" to false'),
    ],
)
def test_a_wrong_shape_names_the_key_that_mends_it(gen, shape, keys, words):
    np.save(gen.folder / "a.npy", noise(*shape))
    assert_refused(gen, family_config("a.npy", **keys), words)


@pytest.mark.parametrize("temporary", [".", "absent"])
def test_scattered_entries_read_alike_from_a_copy_and_in_place(gen, monkeypatch, temporary):
    monkeypatch.setenv("TMPDIR", str(gen.folder / temporary))
    values = noise(5, *SHAPE).astype("f4")
    np.save(gen.folder / "part1.npy", np.moveaxis(values[:2], 0, -1).copy())
    np.save(gen.folder / "part2.npy", np.moveaxis(values[2:], 0, -1).copy())
    assert np.array_equal(initial(gen, "part*.npy", 5, transpose="entries_last", multiply=2), 2 * values)


def test_a_copy_that_runs_out_of_room_gives_it_back(gen, monkeypatch):
    """A limit on the size of files stands for a full disk. Python ignores the signal that comes with it."""
    monkeypatch.setenv("TMPDIR", str(gen.folder))
    values = noise(5, *SHAPE).astype("f4")
    np.save(gen.folder / "a.npy", np.moveaxis(values, 0, -1).copy())
    config = family_config(str(gen.folder / "a.npy"), samples=5, transpose="entries_last")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (values.nbytes, limits[1]))
    try:
        stream = wavegen.Stream(config, 5)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    copies = [file for file in Path("/proc/self/fd").iterdir() if file.resolve().parent == gen.folder]
    assert [file.stat().st_size for file in copies] == [0]
    assert np.array_equal(next(iter(stream))["x"][:, 0], values)
