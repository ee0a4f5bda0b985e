""".npy and raw binary files, alone and joined by a pattern."""

import resource

import numpy as np
import pytest
from support import read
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


def extremes(dtype):
    """Two entries that include the ends of the type's range, as far as a solver can take them."""
    values = (30 * noise(2, *SHAPE)).astype(int).astype(dtype)
    if values.dtype.kind in "iu":
        values[1, 0, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    if values.dtype.kind == "f":
        values[0] = noise(*SHAPE)
        values[1, 0, :3] = 65504, -6e-8, 6.1e-5  # float16's largest, and two of its subnormals
    return values


def test_every_number_type_in_both_orders_and_byte_orders(gen):
    codes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
    arrays = [
        np.asarray(extremes(end + code), order=order) for code in codes for end in "<>" for order in "CF"
    ]
    for number, values in enumerate(arrays):
        np.save(gen.folder / f"a{number}.npy", values)
    want = np.concatenate([values.astype(float) for values in arrays])
    assert np.array_equal(initial(gen, "a*.npy", samples=len(want)), want)


def test_every_version_of_the_header(gen):
    values = noise(4, *SHAPE)
    for version in (1, 2, 3):
        with open(gen.folder / f"v{version}.npy", "wb") as file:
            np.lib.format.write_array(file, values[version], (version, 0))
    header = b'{"shape":(40L,32L,),"fortran_order":False,"descr":"<f8"}\n'  # as other writers spell it
    (gen.folder / "v0.npy").write_bytes(
        b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + values[0].tobytes()
    )
    assert np.array_equal(initial(gen, "v?.npy", samples=4), values)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3, 12, 10, 8), (600, 9, 8)])
def test_3d_entries_and_long_stacks(gen, shape, order):
    np.save(gen.folder / "a.npy", np.asarray(noise(*shape), order=order))
    got = initial(gen, "a.npy", shape=shape[1:], index=shape[0] - 1)
    assert np.array_equal(got[0], noise(*shape)[-1])


@pytest.mark.parametrize("path", ["model/model*.npy", "model"])
def test_openfwi_files_join_in_the_order_of_their_numbers(gen, path):
    speeds = (1 + levels(100, 12, 1, *SHAPE) / 100).astype("f4")
    (gen.folder / "model").mkdir()
    for number, part in zip([1, 2, 9, 10, 11], np.split(speeds, [3, 4, 8, 10]), strict=True):
        np.save(gen.folder / f"model/model{number}.npy", part)
    folder = gen.dataset(medium_config(path) | {"samples": 12})
    assert np.array_equal(read(folder, "t0_fields/speed_of_sound"), speeds[:, 0])


@pytest.mark.parametrize("kind", ["npy", "h5"])
def test_a_pattern_may_match_more_files_than_can_be_open(gen, kind):
    values = noise(90, 8, 8)
    for number, entry in enumerate(values):
        if kind == "npy":
            np.save(gen.folder / f"{number}.npy", entry)
        else:
            save_h5(gen, entry, f"{number}.h5")
    config = gen.write(family_config(f"*.{kind}", samples=90, shape=(8, 8)))
    gen.run(
        *["--config", config, "--output", "out", "--threads", 2],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert np.array_equal(read(gen.folder / "out", "input")[:, 0], values)


@pytest.mark.parametrize("dtype", ["float32", ">f4", "<i2", "uint8", "f8"])
def test_raw_binary(gen, dtype):
    extremes(dtype).tofile(gen.folder / "a.bin")
    assert np.array_equal(
        initial(gen, "a.bin", samples=2, dtype=dtype, raw_shape=[2, *SHAPE]), extremes(dtype)
    )


@pytest.mark.parametrize("end", "<>")
def test_one_fortran_record(gen, end):
    values = noise(*SHAPE).astype(end + "f4")
    marker = np.array(values.nbytes, end + "i4").tobytes()
    (gen.folder / "a.bin").write_bytes(marker + values.tobytes("F") + marker)
    keys = {"dtype": end + "f4", "raw_shape": SHAPE[::-1], "transpose": True}
    assert np.array_equal(initial(gen, "a.bin", **keys)[0], values)
    (gen.folder / "a.bin").write_bytes(bytes(8) + values.tobytes("F"))
    assert_refused(gen, family_config("a.bin", **keys), "5128 bytes")


def test_raw_binary_that_begins_like_a_jpeg(gen):
    values = levels(256).astype("u1")
    values[0, :3] = 0xFF, 0xD8, 0xFF
    values.tofile(gen.folder / "a.bin")
    assert np.array_equal(initial(gen, "a.bin", dtype="uint8", raw_shape=SHAPE)[0], values)


def test_the_fingerprint_follows_the_values_however_they_are_held(gen):
    values = levels(100, 2, *SHAPE)
    save_h5(gen, values)
    np.save(gen.folder / "fortran.npy", np.asfortranarray(values, ">f4"))
    np.save(gen.folder / "quarters.npy", values.swapaxes(1, 2) / 4)
    np.save(gen.folder / "part1.npy", values[0]), np.save(gen.folder / "part2.npy", values[1])
    values.astype("i2").tofile(gen.folder / "a.bin")
    raw = {"raw_shape": values.shape}
    alike = [
        family_config("in.h5"),
        family_config("in.h5", entries="apart", crop="none", transpose=False, multiply=1, missing="refuse"),
        family_config("fortran.npy"),
        family_config("quarters.npy", transpose=True, multiply=4),
        family_config("part*.npy"),
        family_config("a.bin", dtype="int16", **raw),
    ]
    others = [
        family_config("in.h5", multiply=2),
        family_config("part1.npy"),
        family_config("a.bin", dtype=">i2", **raw),
        family_config("a.bin", dtype="int16", raw_shape=[2, 32, 40], transpose=True),
    ]
    (same,) = {fingerprint(gen, config) for config in alike}
    assert len({same, *(fingerprint(gen, config) for config in others)}) == 5


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.array({"speed": 1}), "Python objects"),
        (np.zeros(SHAPE, complex), "complex"),
        (np.zeros(SHAPE, [("shape", "f4"), ("descr", "f4")]), "named fields"),
        (np.zeros(SHAPE, "U2"), "other than numbers"),
        (np.zeros(SHAPE, "M8[s]"), "other than numbers"),
        (np.float64(1), "shape []"),
        (np.zeros((0, *SHAPE)), "no entries"),
        (np.zeros((40, 32, 3)), "entries_last"),
        (np.full((2, *SHAPE), np.inf, "f2"), "infinity in entry 0"),
    ],
)
def test_a_wrong_npy_array_is_explained(gen, values, words):
    np.save(gen.folder / "a.npy", values)
    assert_refused(gen, family_config("a.npy"), "a.npy", words)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:40], "truncated"),
        (lambda data: data[:7], "truncated"),
        (lambda data: b"", "empty"),
        (lambda data: data * 2, "several arrays"),
        (lambda data: data.replace(b"(40, 32)", b"(-4, 32)"), "damaged"),
        (lambda data: data.replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
        (lambda data: data[128:], '"dtype" and "shape"'),
    ],
)
def test_a_damaged_npy_file_is_explained(gen, spoil, words):
    np.save(gen.folder / "a.npy", noise(*SHAPE))
    (gen.folder / "b.npy").write_bytes(spoil((gen.folder / "a.npy").read_bytes()))
    assert_refused(gen, family_config("b.npy"), "b.npy", words)


def test_a_fault_names_its_file_among_many(gen):
    values = noise(3, *SHAPE)
    np.save(gen.folder / "a1.npy", values)
    values[1, 7, 5] = np.nan
    np.save(gen.folder / "a2.npy", np.asfortranarray(values))
    assert_refused(gen, family_config("a*.npy"), "a2.npy holds NaN in entry 1, at cell [7, 5]")


@pytest.mark.parametrize(
    ("path", "keys", "words"),
    [
        ("a.bin", {"dtype": "float32", "raw_shape": SHAPE}, "10240 bytes, but [40, 32] numbers"),
        ("a.bin", {"dtype": "float64"}, 'add "shape"'),
        ("a.bin", {"raw_shape": SHAPE}, 'give its "dtype"'),
        ("a.bin", {"dtype": "float", "raw_shape": SHAPE}, '"float32"'),
        ("a.bin", {"dtype": "f8", "raw_shape": [40, 0]}, "shape[1]"),
        ("a.npy", {"dtype": "f8", "raw_shape": SHAPE}, 'leave out "dtype"'),
        ("a.npy", {"dataset": "u"}, 'leave out "dataset"'),
        ("a.npy", {"transpose": "yes"}, "true or false"),
        ("a.npy", {"multiply": 1e300}, 'lower "multiply"'),
    ],
)
def test_keys_that_do_not_suit_the_file(gen, path, keys, words):
    (1e10 * noise(*SHAPE)).tofile(gen.folder / "a.bin")
    np.save(gen.folder / "a.npy", 1e10 * noise(*SHAPE))
    assert_refused(gen, family_config(path, **keys), words)
