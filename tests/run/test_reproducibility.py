"""A sample's bits depend on the physics, the seed, the split and the index alone."""

import numpy as np
import pytest
from support import DEVICE, Gen, read, shards, small_config

SOURCES = [
    {"type": "point", "count": {"integers": [1, 3]}},
    {"type": "front"},
    {"type": "random_field"},
    {"type": "ring"},
]
BASE = small_config(samples={"train": 11, "valid": 3}, families=SOURCES, output={"samples_per_shard": 4})
CONFIGS = {
    "exact": BASE | {"medium": {"speed": {"uniform": [1, 2]}}},
    "medium": BASE
    | {
        "boundary": {"x": ["free", "wall"]},
        "medium": {"speed": {"type": "random_field", "range": [1, 2], "cutoff": 2}},
        "solver": {"tolerance": 0.02},
    },
    "open": BASE | {"boundary": "open", "solver": {"scheme": "verlet", "order": 4, "precision": "float64"}},
    "chebyshev": BASE
    | {"grid": {"shape": [12, 20]}, "time": {"steps": 8, "frames": 5}, "boundary": {"x": "wall"}}
    | {"solver": {"scheme": "chebyshev", "refine": 2}}
    | {"medium": {"speed": {"type": "inclusions", "range": [1, 2]}, "sampling": "average"}},
    "heat-3d": BASE | {"equation": "heat", "grid": {"shape": [12, 10, 20]}, "solver": {"scheme": "euler"}},
}


def contents(folder):
    return {path.name + path.parent.name: path.read_bytes() for path in shards(folder)}


@pytest.fixture(
    scope="module", params=[pytest.param(n, marks=[pytest.mark.heavy] * (n == "open")) for n in CONFIGS]
)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def first(tmp_path_factory, name):
    """The config's dataset, made one sample at a time."""
    return Gen(tmp_path_factory.mktemp(name)).dataset(
        CONFIGS[name], "--threads=1", "--batch=1", "--streams=1"
    )


def test_shards_do_not_depend_on_how_the_work_is_divided(gen, name, first):
    wanted = contents(first)
    assert len(wanted) == 4
    for options in (["--threads=3", "--batch=3", "--streams=5"], ["--threads=2", "--batch=100"]):
        assert contents(gen.dataset(CONFIGS[name], *options)) == wanted


def test_samples_do_not_depend_on_counts_or_shard_sizes(gen, name, first):
    one = gen.dataset(CONFIGS[name], "--set", "samples=1")
    fewer = gen.dataset(
        CONFIGS[name], "--set", 'samples={"train": 7, "valid": 5}', "--set", "output.samples_per_shard=3"
    )
    for array in ("input", "target", "parameters"):
        assert np.array_equal(read(one, array), read(first, array)[:1])
        assert np.array_equal(read(fewer, array), read(first, array)[:7])
        assert np.array_equal(read(fewer, array, "valid")[:3], read(first, array, "valid"))


@pytest.mark.parametrize("shape", [[301, 260], [40, 37, 45]])
def test_threads_that_share_one_sample_give_the_same_bits(gen, shape):
    config = small_config(samples=1, grid={"shape": shape}, time={"steps": 53}, solver={"scheme": "verlet"})
    assert contents(gen.dataset(config, "--threads=1")) == contents(gen.dataset(config, "--threads=4"))


def test_every_instruction_set_kernel_and_engine_gives_the_same_bits(gen, name, first):
    """On a GPU run, the first is the GPU's, and the portable CPU code is held to it."""
    for variant in ("portable", "avx2"):
        assert contents(gen.dataset(CONFIGS[name], "--device=cpu", env={"WAVEGEN_CPU": variant})) == contents(
            first
        )
    if name == "exact":
        return
    assert contents(gen.dataset(CONFIGS[name], "--kernel=plain")) == contents(first)
    reference = gen.dataset(CONFIGS[name], "--set", "solver.engine=reference")
    assert read(reference, "target").tobytes() == read(first, "target").tobytes(), DEVICE


@pytest.mark.parametrize(("scheme", "fields"), [("auto", ["pressure", "velocity"]), ("verlet", ["pressure"])])
def test_the_last_frame_does_not_depend_on_the_frames_before_it(gen, scheme, fields):
    config = BASE | {"output": {"fields": fields}, "solver": {"scheme": scheme}}
    assert np.array_equal(
        read(gen.dataset(config), "target"), read(gen.dataset(config, "--set=time.frames=6"), "target")
    )
