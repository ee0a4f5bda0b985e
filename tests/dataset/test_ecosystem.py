"""Other people's readers, on shards as they are."""

import subprocess

import h5py
import numpy as np
import pytest
from support import Gen, distance, read, shards
from support.package import mixed_config, rich_config, same_bits

pytestmark = pytest.mark.heavy
PULSES = [{"type": "point", "width": {"uniform": [0.2, 0.3]}}]
CONFIGS = {
    "plain": mixed_config(),
    "rich": rich_config(),
    "gzip": rich_config(compression="gzip", dtype="float64"),
    "open": mixed_config(boundary={"x": ["open", "free"], "y": "wall"}),
    "advection": mixed_config(
        equation={"type": "advection", "velocity": [1, 0.5, 0]}, grid={"shape": [16, 12, 10]}, families=PULSES
    ),
    "heat": mixed_config(equation={"type": "heat", "diffusivity": 1}, boundary="fixed"),
}
MAIN = {"advection": "concentration", "heat": "temperature"}


@pytest.fixture(scope="module", params=CONFIGS)
def case(request, tmp_path_factory):
    """A dataset's folder, its main field, and whether it has velocity and a medium."""
    folder = Gen(tmp_path_factory.mktemp(request.param)).dataset(CONFIGS[request.param])
    return folder, MAIN.get(request.param, "pressure"), request.param in ("rich", "gzip")


@pytest.mark.parametrize("normaliser", [None, "ZScoreNormalization", "RMSNormalization"])
def test_the_well(case, normaliser):
    from the_well.data import WellDataset, normalization

    def scaled(values):
        """Channels are last."""
        axes = tuple(range(values.ndim - 1))
        values = values.astype(float)
        if normaliser == "ZScoreNormalization":
            return (values - values.mean(axes)) / values.std(axes)
        return values / np.sqrt((values**2).mean(axes)) if normaliser else values

    folder, main, rich = case
    kind = getattr(normalization, normaliser) if normaliser else None
    well = WellDataset(
        str(folder), well_split_name="train", use_normalization=bool(kind), normalization_type=kind
    )
    fields = read(folder, f"t0_fields/{main}")[..., None]
    if rich:
        fields = np.concatenate([fields, read(folder, "t1_fields/velocity")], axis=-1)
    fields = scaled(fields)
    assert len(well) == 23 * (fields.shape[1] - 1)
    first, last = well[0], well[len(well) - 1]
    assert distance(first["input_fields"], fields[0, :1]) < 1e-5
    assert distance(last["output_fields"], fields[-1, -1:]) < 1e-5
    assert (
        distance(first["space_grid"][..., 0].flatten().unique(), read(folder, "x")[: fields.shape[2]]) < 1e-6
    )
    if rich:
        medium = np.stack([read(folder, f"t0_fields/{name}") for name in ("speed_of_sound", "density")], -1)
        assert distance(last["constant_fields"], scaled(medium)[-1]) < 1e-5


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray(case, engine):
    import xarray

    folder, main, _ = case
    path, target = shards(folder, "test")[0], read(folder, "target", "test")
    space = ("x", "y", "z")[: target.ndim - 2]
    with xarray.open_dataset(path, engine=engine) as root:
        assert root["target"].dims == ("sample", "target_channel", *space)
        assert same_bits(root["target"].sel(sample=2), target[2])
    with xarray.open_dataset(path, engine=engine, group="t0_fields") as fields:
        assert fields[main].dims == ("sample", "time", *space)
        assert same_bits(fields[main][2, -1], target[2, 0])


def test_ncdump(case):
    folder, main, _ = case
    path = shards(folder, "test")[-1]
    with h5py.File(path, "r") as shard:
        want = shard["target"][...].ravel()
    text = subprocess.check_output(["ncdump", path], text=True)
    assert f" {main}(sample, time, x, y" in text and " input(sample, input_channel, x, y" in text
    printed = text.partition("\n target =")[2].partition(";")[0].split(",")
    assert distance(np.array(printed, float), want) < 1e-6
