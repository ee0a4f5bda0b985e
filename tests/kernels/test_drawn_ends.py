"""A drawn time.end: each sample must be that of a config whose end is the sample's."""

import h5py
import numpy as np
import pytest
import wavegen
from support import distance, parameters, read, shards, small_config
from support.emulation import Run
from support.package import same_bits, same_items
from support.solutions import WITH_VELOCITY, slow, worst_frame
from support.surveys import ricker

ENDS = {"end": {"uniform": [0.05, 0.4]}, "frames": 4}
FRONTS = [{"type": "front", "width": 0.1, "travel": "forward"}]
MEDIUM = {"speed": {"type": "random_field", "range": [1, 1.3], "cutoff": 2}}
CASES = {
    "exact": {"families": FRONTS},
    "advection": {"equation": "advection"},
    "heat": {"equation": {"type": "heat", "diffusivity": 0.01}},
    "steps": {"families": FRONTS, "medium": MEDIUM},
    "emitter": {"families": [{"type": "emitter", "wavelet": ricker(0.25)}], "output": WITH_VELOCITY},
    "loss": {"medium": {"quality": 20, "reference_frequency": 2}},
    "verlet": {"solver": {"scheme": "verlet"}, "output": WITH_VELOCITY, "boundary": "wall"},
    "leapfrog": {"equation": "advection", "solver": {"scheme": "leapfrog"}},
    "euler": {"equation": {"type": "heat", "diffusivity": 0.01}, "solver": {"scheme": "euler"}},
}
PLANNED = ("steps", "emitter", "loss")


@pytest.mark.parametrize("case", [*(case for case in CASES if case not in PLANNED), *slow(*PLANNED)])
def test_each_sample_is_solved_to_its_own_end(case):
    config = small_config(time=ENDS | {"dt": 0.4 / 60}, **CASES[case])
    solver = wavegen.Solver(config, parameters=True)
    got = solver(indices=range(3))
    ends = [record["end_time"] for record in got["parameters"]]
    assert len(set(ends)) == 3 and solver.input_channels[-1] == "end_time"
    assert same_bits(got["x"][:, -1], np.broadcast_to(np.float32(ends)[:, None, None], (3, 40, 32)))
    assert same_bits(solver(indices=[2])["frames"][0], got["frames"][2])
    for sample in (0, 2):
        time = {"end": ends[sample], "frames": 4, "dt": 0.4 / 60 * (1 + 1e-9)}
        want = wavegen.Solver(config | {"time": time})(indices=[sample])["frames"]
        assert worst_frame(got["frames"][sample : sample + 1], want) < (2e-3 if case in PLANNED else 1e-5)
    with pytest.raises(wavegen.ConfigError, match="indices"):
        solver(np.ones((1, 40, 32)))


def test_a_dataset_records_each_samples_times(gen):
    config = small_config(time=ENDS)
    folder = gen.dataset(config, "--device", "cpu")
    ends = np.array([record["end_time"] for record in parameters(folder)])
    dataset = wavegen.Dataset(folder, window=(2, 1))
    assert same_items(wavegen.Stream(config, 3, window=(2, 1)), dataset)
    assert distance(read(folder, "dimensions/time"), np.outer(ends, np.arange(4) / 3)) < 1e-15
    assert distance(read(folder, "scalars/end_time"), ends) < 1e-7
    with h5py.File(shards(folder)[0]) as shard:
        assert shard["dimensions/time"].attrs["sample_varying"]
        assert distance(shard["time"], dataset.times) < 1e-15 and dataset.times[-1] == 1
    gen.run("verify", folder, "--resolve", 4)
    gen.run("export", folder, "--format", "npy", "--output", gen.folder / "arrays")
    assert any(path.name.startswith("end_time") for path in (gen.folder / "arrays").rglob("*.npy"))


@pytest.mark.parametrize("options", [{}, {"window": (2, 1)}])
def test_an_inverse_item_is_still_given_its_end(gen, options):
    config = small_config(time=ENDS, equation="advection")
    folder = gen.dataset(config, "--device", "cpu")
    forward, inverse = (wavegen.Dataset(folder, inverse=flag, **options) for flag in (False, True))
    assert inverse.input_channels == (*forward.target_channels, "end_time")
    assert inverse.target_channels == forward.input_channels[:-1]
    given, sought = forward[:]["x"], inverse[:]
    assert same_bits(sought["y"], given[..., :-1, :, :])
    assert same_bits(sought["x"][..., :-1, :, :], forward[:]["y"])
    assert (sought["x"][..., -1, :, :] == given[..., -1, :, :]).all()
    assert same_items(wavegen.Stream(config, 3, inverse=True, **options), inverse)


@pytest.mark.heavy
def test_the_well_reads_each_samples_times(gen):
    well = pytest.importorskip("the_well.data")
    folder = gen.dataset(small_config(time=ENDS))
    items = well.WellDataset(str(folder), well_split_name="train", normalize_time_grid=False)
    assert distance(items[5]["output_time_grid"], [parameters(folder)[1]["end_time"]]) < 1e-6


@pytest.mark.heavy
@pytest.mark.parametrize("case", ["exact", "steps", "euler"])
def test_the_emulated_gpu_gives_the_cpus_bits(emulated, case):
    config = small_config(time=ENDS, samples=2, **CASES[case])
    assert Run(emulated, config, "cuda").files == Run(emulated, config, "cpu").files
