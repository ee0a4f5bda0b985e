"""Files as the field's own libraries write them."""

import os

import numpy as np
import pytest
from PIL import Image
from support.inputs import SHAPE, assert_refused, family_config, initial, levels, noise

pytestmark = pytest.mark.heavy

VALUES = noise(*SHAPE).astype("f4")
CUBE = np.float32(1 + levels(4000, 12, 10, 8))  # exact as IBM floats too


def needs(name):
    return pytest.importorskip(name, reason=f"{name} is not installed; `make test-all` installs it")


# ---- netCDF-4 and MATLAB 7.3


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_packs_and_masks(gen, engine):
    xarray = needs("xarray")
    encoding = {"u": {"dtype": "i2", "scale_factor": 0.01, "add_offset": 5.0, "_FillValue": -32768}}
    data = xarray.Dataset({"u": (("time", "x", "y"), 5 + noise(3, *SHAPE))}, {"x": np.arange(40.0)})
    data.to_netcdf(gen.folder / "a.nc", engine=engine, encoding=encoding)
    with xarray.open_dataset(gen.folder / "a.nc", engine=engine) as decoded:
        assert np.array_equal(initial(gen, "a.nc", samples=3), decoded["u"].values)
    data["u"][1, 7, 5] = np.nan
    data.to_netcdf(gen.folder / "b.nc", engine=engine, encoding=encoding)
    assert_refused(gen, family_config("b.nc"), "at [1, 7, 5]", "_FillValue")


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_names_its_axes(gen, engine):
    data = needs("xarray").Dataset({"u": (("y", "x"), noise(16, 16))})
    data.to_netcdf(gen.folder / "a.nc", engine=engine)
    got = initial(gen, "a.nc", shape=(16, 16))[0]
    assert np.array_equal(got, data["u"].transpose("x", "y").values)


@pytest.mark.parametrize("dtype", ["f4", "i2", "u4", "i8"])
@pytest.mark.parametrize("count", [3, None])
def test_netcdf4_leaves_its_default_fill_where_nothing_was_written(gen, dtype, count):
    with needs("netCDF4").Dataset(gen.folder / "a.nc", "w") as file:
        for name, size in zip("txy", (count, *SHAPE), strict=True):
            file.createDimension(name, size)
        variable = file.createVariable("u", dtype, tuple("txy"))
        variable[:2], variable[2, :7] = 1, 1
    assert_refused(gen, family_config("a.nc"), "at [2, 7, 0]", "fill value")


def test_a_matlab_73_file(gen):
    cube = noise(16, 16, 3)
    needs("hdf5storage").savemat(str(gen.folder / "a.mat"), {"c": cube}, format="7.3")
    got = initial(gen, "a.mat", samples=3, shape=(16, 16))
    assert np.array_equal(got, np.moveaxis(cube, 2, 0))


# ---- Formats that Python reads. Each writer returns the values that gen must find.


def matlab(path):
    variables = {"speed": VALUES, "note": "text", "dx": 10.0, "x": np.arange(40), "more": {"a": 1}}
    needs("scipy.io").savemat(path, variables, appendmat=False, do_compression=True)
    return VALUES


def netcdf3(path):
    with needs("netCDF4").Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("lat", 32), file.createDimension("lon", 40)
        variable = file.createVariable("u", "i2", ("lat", "lon"), fill_value=-1)
        variable.scale_factor, variable.add_offset, variable.valid_max = 0.25, 3.0, np.int16(400)
        variable[:] = 3 + levels(100).T / 4
    return 3 + levels(100) / 4


def save_traces(path, traces, lines=None, endian="big", code=1):
    """`lines` has each trace's inline and crossline."""
    segyio = needs("segyio")
    spec = segyio.spec()
    spec.format, spec.samples, spec.tracecount, spec.endian = (
        code,
        range(traces.shape[1]),
        len(traces),
        endian,
    )
    with segyio.create(str(path), spec) as file:
        for number, trace in enumerate(traces):
            place = dict(zip((189, 193), map(int, lines[number]), strict=True)) if lines else {}
            file.header[number], file.trace[number] = place | {115: len(trace), 117: 4000}, trace.copy()


def section(path, endian="big", code=1):
    save_traces(path, np.float32(levels(4000)), endian=endian, code=code)
    return levels(4000).T


def little_endian_section(path):
    return section(path, "little")


def cube_sorted_by_crossline(path):
    lines = [(100 + 2 * inline, crossline) for crossline, inline in np.ndindex(10, 12)]
    save_traces(path, CUBE.swapaxes(0, 1).reshape(-1, 8), lines)
    return CUBE.transpose(2, 0, 1)


def seismic_unix(path, endian="little"):
    want = section(path, endian, code=5)
    path.write_bytes(path.read_bytes()[3600:])
    return want


def big_endian_seismic_unix(path):
    return seismic_unix(path, "big")


def nifti(path):
    image = needs("nibabel").Nifti1Image(CUBE.astype("i2"), np.eye(4))
    image.header.set_slope_inter(0.5, 100)
    image.to_filename(path)
    return CUBE / 2 + 100


def tiff(path):
    needs("imagecodecs"), needs("tifffile")
    Image.fromarray(VALUES).save(path, "TIFF", compression="tiff_lzw")
    return VALUES


def tiff_of_appended_pages(path):
    for page in CUBE:
        needs("tifffile").imwrite(path, page, append=True, byteorder=">")
    return CUBE


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (matlab, "model"),
        (netcdf3, "model"),
        (section, "model"),
        (little_endian_section, "a.SGY"),
        (cube_sorted_by_crossline, "a.segy"),
        (seismic_unix, "a.su"),
        (big_endian_seismic_unix, "a.su"),
        (nifti, "a.nii.gz"),
        (tiff, "model"),
        (tiff_of_appended_pages, "a.tif"),
    ],
)
def test_a_file_is_read_as_it_is(gen, write, name):
    want = write(gen.folder / name)
    assert np.array_equal(initial(gen, name, shape=want.shape)[0], want)
    (gen.folder / name).write_bytes((gen.folder / name).read_bytes()[:700])
    assert_refused(gen, family_config(name, shape=want.shape), name)
    assert sorted(file for file in os.listdir(gen.folder) if not file.startswith("config")) == [name]


def test_a_cube_whose_headers_do_not_number_its_lines(gen):
    save_traces(gen.folder / "a.sgy", CUBE.reshape(-1, 8))
    got = initial(gen, "a.sgy", shape=(8, 12, 10), raw_shape=CUBE.shape)
    assert np.array_equal(got[0], CUBE.transpose(2, 0, 1))
    assert_refused(gen, family_config("a.sgy", shape=(8, 12, 10)), "120 traces of 8 values", '"shape"')


def test_the_fields_of_a_matlab_struct(gen):
    stack = noise(16, 16, 3)
    needs("scipy.io").savemat(gen.folder / "a.mat", {"medium": {"c": stack, "z": stack * 1j}})
    got = initial(gen, "a.mat", samples=3, shape=(16, 16), dataset="medium/c")
    assert np.array_equal(got, np.moveaxis(stack, 2, 0))
    assert_refused(gen, family_config("a.mat"), '"medium/c", "medium/z"')
    assert_refused(gen, family_config("a.mat", dataset="medium/z"), "real numbers")


@pytest.mark.parametrize(("stored", "words"), [(-1, "_FillValue"), (401, "valid range")])
def test_missing_values_of_netcdf3(gen, stored, words):
    netcdf3(gen.folder / "a.nc")
    with needs("netCDF4").Dataset(gen.folder / "a.nc", "a") as file:
        file.set_auto_maskandscale(False)
        file["u"][7, 5] = stored
    assert_refused(gen, family_config("a.nc"), "[7, 5]", words)
    assert initial(gen, "a.nc", missing="keep")[0, 5, 7] == 3 + stored / 4


def test_a_tiff_in_colour_or_with_no_data_is_refused(gen):
    tifffile = needs("tifffile")
    tifffile.imwrite(gen.folder / "a.tif", levels(256, *SHAPE, 3).astype("u1"))
    assert_refused(gen, family_config("a.tif"), "in colour")
    tifffile.imwrite(gen.folder / "a.tif", np.int16(levels(9) - 1), extratags=[(42113, "s", 0, "-1")])
    assert_refused(gen, family_config("a.tif"), "GDAL_NODATA")
