"""HDF5 arrays whose stored numbers are not simply the values: packed, missing, unwritten or virtual."""

import shutil

import h5py
import numpy as np
import pytest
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

STACK = (4, *SHAPE)


def save(gen, values, attributes, **options):
    with h5py.File(gen.folder / "in.h5", "w") as file:
        file.create_dataset("u", data=values, **options).attrs.update(attributes)


def with_number(dtype, number):
    values = (1 + levels(100, *STACK)).astype(dtype)
    values[2, 7, 5] = number
    return values


@pytest.mark.parametrize(
    ("dtype", "attributes", "unpack"),
    [
        ("i2", {"scale_factor": 0.1, "add_offset": 1500.0}, lambda v: v * 0.1 + 1500),
        ("f4", {"add_offset": np.int16([-3])}, lambda v: v - 3),
        (">i2", {"scale_factor": np.bytes_("0.25")}, lambda v: v / 4),
        ("i1", {"_Unsigned": "true", "scale_factor": 2}, lambda v: 2 * (v % 256)),
        ("i2", {"_Unsigned": np.bytes_("True"), "valid_range": np.int16([0, -1])}, lambda v: v % 65536),
        ("u1", {"_Unsigned": "false"}, lambda v: v),
        ("i2", {"_FillValue": np.int16(-999), "missing_value": "none", "valid_min": -100}, lambda v: v),
        ("i2", {"scale_factor": 0.5, "valid_range": [-50.0, 50.0]}, lambda v: v / 2),  # in unpacked units
    ],
)
def test_packed_numbers_are_unpacked(gen, dtype, attributes, unpack):
    numbers = levels(200) - 100
    save(gen, numbers.astype(dtype), attributes)
    assert np.array_equal(initial(gen, "in.h5")[0], unpack(numbers))


def test_a_dataset_of_numbers_left_packed_is_not_resumed(gen):
    save(gen, levels(100), {})
    gen.run("--config", gen.write(family_config("in.h5")), "--output", "out")
    save(gen, levels(100), {"scale_factor": 0.1})
    done = gen.run("--config", gen.write(family_config("in.h5")), "--output", "out", status=2)
    assert "content" in done.stderr


@pytest.mark.parametrize(
    ("dtype", "number", "attributes", "options", "cause"),
    [
        ("f8", -9999, {"_FillValue": -9999.0}, {}, "_FillValue"),
        ("f4", 1e20, {"missing_value": 1e20}, {}, "missing_value"),
        ("f2", -9999, {"missing_value": [-1, -9999]}, {}, "missing_value"),
        ("f4", -999.9, {"missing_value": "-999.9"}, {}, "missing_value"),
        ("i2", -32768, {"_FillValue": np.int16(-32768), "scale_factor": 0.1}, {}, "_FillValue"),
        ("i1", -1, {"_FillValue": np.int8(-1), "_Unsigned": "true"}, {}, "_FillValue"),
        ("i2", 0, {"_FillValue": np.int16(0)}, {}, "_FillValue"),
        ("i2", 500, {"valid_range": np.int16([0, 100]), "scale_factor": 0.1}, {}, "valid_range"),
        ("f4", -1, {"valid_min": 0.0}, {}, "valid_min"),
        ("f4", 101, {"valid_max": 100}, {}, "valid_max"),
        ("f4", 9.969209968386869e36, {}, {}, "netCDF's default"),
        ("f4", -999.25, {}, {"fillvalue": -999.25}, "its fill value"),
        ("f4", 0.1, {}, {"fillvalue": 0.1}, "its fill value"),
        ("u2", 65535, {}, {"fillvalue": 65535}, "its fill value"),
    ],
)
def test_a_missing_value_is_refused_by_entry(gen, dtype, number, attributes, options, cause):
    save(gen, with_number(dtype, number), attributes, **options)
    assert_refused(gen, family_config("in.h5"), "at [2, 7, 5]", cause)


@pytest.mark.parametrize(
    ("dtype", "number", "attributes", "options"),
    [
        ("u2", 65535, {}, {}),
        ("u1", 255, {}, {"fillvalue": 255}),
        ("i2", -32767, {"_FillValue": np.int16(-1)}, {"fillvalue": -32767}),
        ("f4", 0, {"_FillValue": np.nan}, {"fillvalue": 0}),
        ("f4", 100.1, {"valid_max": 100.1}, {}),
    ],
)
def test_a_number_that_only_looks_missing_is_data(gen, dtype, number, attributes, options):
    save(gen, with_number(dtype, number), attributes, **options)
    assert np.array_equal(initial(gen, "in.h5", index=2)[0], with_number(dtype, number)[2])


@pytest.mark.parametrize(
    "attributes",
    [{"scale_factor": [1, 2]}, {"scale_factor": "big"}, {"add_offset": np.nan}, {"valid_range": 1}],
)
def test_an_attribute_that_makes_no_sense_is_refused(gen, attributes):
    save(gen, levels(100), attributes)
    assert_refused(gen, family_config("in.h5"), *attributes)


@pytest.mark.parametrize(
    ("options", "written", "place"),
    [
        ({}, np.s_[:0], "[0, 0, 0]"),
        ({"chunks": (1, *SHAPE)}, np.s_[[0, 1, 3]], "[2, 0, 0]"),
        ({"chunks": (2, 16, 16), "compression": "gzip"}, np.s_[:2], "[2, 0, 0]"),
        ({"chunks": (1, 16, 16), "maxshape": (None, *SHAPE)}, np.s_[:, :32], "[0, 32, 0]"),
    ],
)
@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110")])
def test_what_was_never_written_is_refused_by_entry(gen, options, written, place, libver):
    with h5py.File(gen.folder / "in.h5", "w", libver=libver) as file:
        file.create_dataset("u", STACK, "f4", **options)[written] = noise(*STACK)[written]
    assert_refused(gen, family_config("in.h5"), place, "never written")


@pytest.mark.parametrize("options", [{}, {"chunks": STACK}])
def test_an_unwritten_entry_that_hdf5_keeps_no_record_of_is_refused(gen, options):
    with h5py.File(gen.folder / "in.h5", "w") as file:
        file.create_dataset("u", STACK, "f4", **options)[:3] = 1.5
    assert_refused(gen, family_config("in.h5"), "entry 3 of in.h5 is all zero")
    assert (initial(gen, "in.h5", missing="keep") == 1.5).all()
    assert_refused(gen, medium_config("in.h5"), "from 0, in entry 3")


def test_verify_says_why_it_cannot_use_an_input(gen):
    save(gen, with_number("f4", 500), {})
    folder = gen.dataset(family_config("in.h5"))
    save(gen, with_number("f4", 500), {"missing_value": 500})
    said = gen.run("verify", folder, "--resolve", 1).stderr
    assert "stored first frame" in said
    assert "its missing_value marks as missing" in said


def test_a_fill_value_that_is_meant_can_be_kept(gen):
    with h5py.File(gen.folder / "sparse.h5", "w") as file:
        file.create_dataset("u", SHAPE, "f4", chunks=(8, 8), fillvalue=1.5)[10:20, 10:20] = 2
    save_h5(gen, np.pad(np.full((10, 10), 2.0), [(10, 20), (10, 12)], constant_values=1.5))
    assert_refused(gen, medium_config("sparse.h5"), '"missing" to "keep"')
    kept = fingerprint(gen, medium_config("sparse.h5", missing="keep"))
    assert kept == fingerprint(gen, medium_config("in.h5"))


def save_virtual(gen, mapped=range(4)):
    """data/in.h5, whose entries lie in files beside it."""
    (gen.folder / "data").mkdir(exist_ok=True)
    layout = h5py.VirtualLayout(STACK, "f8")
    for entry in mapped:
        save_h5(gen, noise(*STACK)[entry], f"data/part{entry}.h5")
        layout[entry] = h5py.VirtualSource(f"part{entry}.h5", "u", SHAPE)
    with h5py.File(gen.folder / "data/in.h5", "w") as file:
        file.create_virtual_dataset("u", layout)


def test_a_virtual_dataset_is_read_unless_it_lacks_an_entry(gen):
    save_virtual(gen)
    assert np.array_equal(initial(gen, "data/in.h5", samples=4), noise(*STACK))
    (gen.folder / "data/part2.h5").unlink()
    assert_refused(gen, family_config("data/in.h5"), "entry 2", "never written")
    shutil.rmtree(gen.folder / "data")
    save_virtual(gen, mapped=[0, 2, 3])
    assert_refused(gen, family_config("data/in.h5"), "entry 1", "never written")


def test_a_virtual_dataset_must_be_packed_as_its_sources_are(gen):
    def pack(name, factor):
        with h5py.File(gen.folder / f"data/{name}.h5", "a") as file:
            file["u"].attrs["scale_factor"] = factor

    save_virtual(gen)
    for entry in range(4):
        pack(f"part{entry}", 2.0)
    assert_refused(gen, family_config("data/in.h5"), "scale_factor", "source 0")
    pack("in", 2.0)
    assert np.array_equal(initial(gen, "data/in.h5", samples=4), 2 * noise(*STACK))
    pack("part3", 4.0)
    assert_refused(gen, family_config("data/in.h5"), "scale_factor", "source 3")
