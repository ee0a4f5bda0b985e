"""solver.fft: the same solution by another transform, at the sizes that it is for and at no others."""

import json

import h5py
import oracle
import pytest
from support import distance, read, shards, small_config
from support.accuracy import plan, real_errors

LIBRARY = {"engine": "spectral"}
BLUESTEIN = LIBRARY | {"fft": "bluestein"}
POINT = {"type": "point", "position": [0.5, 0.5], "width": 0.1}


@pytest.mark.parametrize(
    ("shape", "boundary", "scheme", "precision"),
    [
        ([37, 41], "periodic", "verlet", "float32"),
        ([74, 32], "periodic", "exact", "float64"),
        ([33, 111], "wall", "exact", "float32"),
        ([43, 37], {"all": ["free", "wall"]}, "leapfrog", "float64"),
        ([37, 12, 15], "periodic", "exact", "float64"),
        ([15, 41, 37], {"y": "wall"}, "verlet", "float32"),
    ],
)
def test_it_agrees_with_the_oracle(gen, shape, boundary, scheme, precision):
    config = small_config(
        samples=1,
        grid={"shape": shape},
        boundary=boundary,
        time={"steps": 20, "frames": 3},
        solver=BLUESTEIN | {"scheme": scheme, "precision": precision},
        output={"fields": ["pressure", "velocity"], "dtype": precision},
    )
    assert oracle.check(gen.samples(config), tolerance=2e-6 if precision == "float32" else 1e-12)[0] == 1


@pytest.mark.parametrize(
    ("shape", "precision", "bound"), [([37, 41], "float32", 2e-6), ([9, 37, 43], "float64", 1e-12)]
)
def test_a_moving_start_agrees_with_the_stencil(gen, shape, precision, bound):
    config = small_config(
        samples=1,
        grid={"shape": shape},
        boundary={"y": ["free", "wall"]},
        families=[{"type": "front", "width": 0.1, "travel": "forward"}],
        output={"fields": ["pressure", "velocity"], "dtype": precision},
    )
    stencil = gen.samples(config | {"solver": {"precision": "float64"}})
    spectral = gen.samples(config | {"solver": BLUESTEIN | {"precision": precision}})
    for field in ("t0_fields/pressure", "t1_fields/velocity"):
        assert distance(read(spectral, field), read(stencil, field)) < bound


@pytest.mark.parametrize(
    ("shape", "refine", "applies"),
    [([31, 62], 1, False), ([37, 32], 1, True), ([32, 74], 1, True), ([8, 8], 37, True)],
)
def test_it_changes_bits_and_is_advised_only_where_a_factor_is_above_31(gen, shape, refine, applies):
    library, bluestein = (
        small_config(samples=1, grid={"shape": shape}, solver=solver | {"refine": refine})
        for solver in (LIBRARY, BLUESTEIN)
    )
    bits = {read(gen.samples(config, "--device=cpu"), "target").tobytes() for config in (library, bluestein)}
    assert len(bits) == 1 + applies
    assert ('solver.fft "bluestein"' in (plan(gen, library)["advice"] or "")) == applies


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_portable_code_gives_the_same_bits(gen, precision):
    config = small_config(samples=1, grid={"shape": [37, 41]}, output={"dtype": precision})
    config["solver"] = BLUESTEIN | {"precision": precision}
    widest, portable = (gen.samples(config, env=env) for env in ({}, {"WAVEGEN_CPU": "portable"}))
    assert read(widest, "target").tobytes() == read(portable, "target").tobytes()


def attributes(folder):
    with h5py.File(shards(folder)[0]) as shard:
        return dict(shard.attrs)


def test_only_bluestein_is_written_and_fingerprinted(gen):
    configs = [small_config(solver=solver) for solver in (LIBRARY, LIBRARY | {"fft": "library"}, BLUESTEIN)]
    unnamed, library, bluestein = (attributes(gen.samples(config)) for config in configs)
    assert unnamed["fingerprint"] == library["fingerprint"] != bluestein["fingerprint"]
    assert "fft" not in json.loads(unnamed["config"])["solver"]
    assert json.loads(bluestein["config"])["solver"]["fft"] == "bluestein"


def test_tune_keeps_it_for_the_exact_scheme(gen):
    config = small_config(grid={"shape": [37, 37]}, solver=BLUESTEIN, families=[POINT])
    tuned = json.loads(gen.run("tune", "--config", gen.write(config), "--label-error=1e-5").stdout)
    assert (tuned["solver"]["scheme"], tuned["solver"]["fft"]) == ("exact", "bluestein")
    assert "solver.fft" not in (plan(gen, tuned)["advice"] or "")


@pytest.mark.parametrize(
    ("equation", "boundary", "end"), [("advection", "periodic", 0.2), ("heat", "wall", 0.003)]
)
def test_the_label_errors_reference_takes_it_for_any_equation(gen, equation, boundary, end):
    config = small_config(
        samples=1,
        grid={"shape": [37, 41]},
        equation=equation,
        boundary=boundary,
        time={"end": end},
        families=[POINT],
    )
    assert plan(gen, config)["label_error"] == pytest.approx(real_errors(config, 1)[0], rel=0.1)
