"""solver.refine: the same samples and stored points, solved on a finer grid."""

import json

import numpy as np
import pytest
from support import distance, parameters, read, small_config
from support.accuracy import plan
from support.package import same_bits
from support.solutions import (
    DOUBLE,
    SIDES,
    WITH_VELOCITY,
    npy_file,
    oracle_error,
    pressure,
    velocity,
    worst_frame,
)

POINT = {"type": "point", "width": 0.15}
MEDIUM = {"speed": {"type": "inclusions", "range": [1, 2]}, "density": {"type": "layers", "range": [1, 3]}}


def refined(refine, solver=None, **changes):
    defaults = {
        "samples": 1,
        "grid": {"shape": [14, 11]},
        "time": {"steps": 6, "frames": 3},
        "families": [POINT],
    }
    equation = json.dumps(changes.get("equation"))
    scheme = "euler" if "heat" in equation else "leapfrog" if "advection" in equation else "verlet"
    return small_config(**defaults | changes, solver={"scheme": scheme, "refine": refine} | (solver or {}))


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(20))
def test_waves_pass_the_oracle_on_every_kind_of_axis(gen, seed):
    random = np.random.default_rng(seed)
    is_3d = seed % 6 == 4
    shape = random.integers(8, 10 if is_3d else 14, size=2 + is_3d).tolist()
    scheme = ["verlet", "chebyshev", "leapfrog", "verlet", "verlet", "chebyshev", "exact"][seed % 7]
    is_uniform = scheme == "exact" or seed % 8 == 3
    kinds = [2.5, {"uniform": [1, 3]}]
    if not is_uniform:
        kinds += [{"type": kind, "range": [1, 3]} for kind in ("layers", "inclusions")]
        kinds += [{"type": "random_field", "range": [1, 3], "cutoff": 2}]
        kinds += [npy_file(gen, "rough", random.uniform(1, 3, shape))] * 2
    sources = [
        POINT,
        npy_file(gen, "noise", random.standard_normal(shape)),
        {"type": "random_field", "cutoff": 2},
    ]
    config = refined(
        [2, 3, 2, 4][seed % 4],
        {
            "scheme": scheme,
            "order": 2 * int(random.integers(1, 5)),
        },
        samples=2 - is_3d,
        grid={"shape": shape},
        boundary={
            axis: SIDES[(seed + a * (1 + seed // 5)) % (3 if is_3d else 5)]
            for a, axis in enumerate("xyz"[: len(shape)])
        },
        medium={key: kinds[random.integers(len(kinds))] for key in ("speed", "density")},
        families=[sources[seed % 3]],
        output=WITH_VELOCITY,
    )
    assert oracle_error(gen.samples(config)) < 5e-6


@pytest.mark.parametrize(("refine", "scheme"), [(2, "verlet"), (3, "verlet"), (2, "chebyshev")])
def test_open_sides_pass_the_oracle(gen, refine, scheme):
    source = {"type": "point", "position": [0.5, 0.5], "width": 0.14}
    config = refined(
        refine, {"scheme": scheme}, grid={"shape": [12, 12]}, families=[source], output=WITH_VELOCITY
    )
    config |= {"boundary": {"x": ["wall", "open"], "y": "open"}, "time": {"steps": 12, "frames": 4}}
    assert oracle_error(gen.samples(config)) < 5e-4  # what the planner allows a named scheme's layer


@pytest.mark.parametrize("refine", [2, 3])
@pytest.mark.parametrize(
    "changes",
    [
        {"equation": "heat", "boundary": {"x": "wall"}},
        {"equation": "heat", "boundary": {"x": ["fixed", "wall"], "y": "fixed"}},
        {"equation": "heat", "boundary": {"z": "wall"}, "grid": {"shape": [8, 9, 8]}, "time": {"steps": 2}},
        {"equation": {"type": "advection", "velocity": [0.8, -0.5]}},
        {"boundary": {"y": ["free", "wall"]}, "output": WITH_VELOCITY | {"shape": [9, 6]}},
    ],
    ids=["heat", "fixed", "heat 3D", "advection", "resampled"],
)
def test_other_equations_and_stored_shapes_pass_the_oracle(gen, changes, refine):
    assert oracle_error(gen.samples(refined(refine, **changes))) < 2e-6


@pytest.mark.parametrize("refine", [2, 3])
@pytest.mark.parametrize("boundary", ["periodic", "wall", "free"])
def test_a_front_converges_to_theory_at_the_stored_points(gen, boundary, refine):
    """It moves up to the side and comes back, so a wrong mirror or a shift of half a cell would show."""
    front = {"type": "front", "position": [0, 0.5], "angle": 90, "width": 0.09, "travel": "forward"}
    config = refined(refine, {"scheme": "chebyshev", "order": 8}, families=[front], output=WITH_VELOCITY)
    config |= {"grid": {"shape": [8, 48], "spacing": 1 / 48}, "time": {"end": 0.6, "frames": 7}}
    folder = gen.samples(config | {"boundary": {"y": boundary}})
    y, t = (np.arange(48) + 0.5 * (boundary != "periodic")) / 48, np.linspace(0, 0.6, 7)[:, None]
    onward, back, wrapped = (np.exp(-(((x - 0.5 - t) / 0.09) ** 2)) for x in (y, 2 - y, y + 1))
    sign = {"periodic": 0, "wall": 1, "free": -1}[boundary]
    onward += wrapped * (sign == 0)
    assert worst_frame(pressure(folder)[:, :, 0], (onward + sign * back)[None]) < 1e-5
    assert worst_frame(velocity(folder)[:, :, 0, :, 1], (onward - sign * back)[None]) < 1e-5


@pytest.mark.parametrize("refine", [2, 3])
def test_a_smooth_file_starts_as_the_function_that_it_samples(gen, refine):
    source = {"type": "point", "position": [0.5, 0.5], "width": 0.1}
    config = refined(refine, grid={"shape": [40, 40]}, boundary={"y": ["open", "free"]}, families=[source])
    drawn = pressure(gen.samples(config))
    given = npy_file(gen, "start", drawn[0, 0])
    assert worst_frame(pressure(gen.samples(config | {"families": [given]})), drawn) < 1e-5
    mixed = {"type": "mixture", "parts": [given | {"amplitude": 2}, source]}
    assert worst_frame(pressure(gen.samples(config | {"families": [mixed]})), 3 * drawn) < 1e-5


@pytest.mark.parametrize(
    "changes",
    [
        {"medium": MEDIUM, "boundary": {"x": ["free", "open"]}, "output": WITH_VELOCITY},
        {"medium": {"speed": {"type": "random_field", "range": [1, 2]}}, "output": {"shape": [9, 6]}},
        {"medium": {"speed": MEDIUM["speed"], "sampling": "average"}, "grid": {"shape": [8, 9, 10]}},
        {"equation": {"type": "heat", "diffusivity": {"uniform": [1, 2]}}, "boundary": "fixed"},
    ],
    ids=["open", "resampled", "3D", "heat"],
)
def test_inputs_draws_and_times_are_those_of_the_unrefined_run(gen, changes):
    config = refined(1, samples=3, **changes)
    noise = np.random.default_rng(3).standard_normal(config["grid"]["shape"])
    parts = [POINT, npy_file(gen, "noise", noise), {"type": "random_field"}]
    if "equation" not in changes:
        parts += [{"type": "front", "width": 0.15, "travel": "forward"}]
    config["families"] = [{"type": "mixture", "parts": parts}]
    plain = gen.samples(config)
    for refine in (2, 3):
        folder = gen.samples(config, "--set", f"solver.refine={refine}")
        assert same_bits(read(folder, "input"), read(plain, "input"))
        assert same_bits(read(folder, "dimensions/time"), read(plain, "dimensions/time"))
        assert parameters(folder) == parameters(plain)
        assert distance(read(folder, "target"), read(plain, "target")) > 1e-3


@pytest.mark.parametrize(
    ("changes", "solver"),
    [
        ({"medium": MEDIUM | {"sampling": "average"}, "output": WITH_VELOCITY}, {"scheme": "chebyshev"}),
        ({"equation": "heat", "boundary": "wall"}, DOUBLE),
    ],
    ids=["waves", "heat"],
)
def test_a_refined_dataset_is_verified_previewed_and_described(gen, changes, solver):
    config = refined(2, solver, **changes)
    folder = gen.dataset(config)
    gen.run("verify", folder, "--resolve", 1)
    gen.run("preview", "--config", gen.write(config), "--png", "sheet.png")
    assert (gen.folder / "sheet.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((folder / "plan.json").read_text())["plan"]["cells"][:2] == [28, 22]


def test_without_a_named_scheme_refine_and_order_are_the_least_that_is_used(gen):
    config = refined(3, {"scheme": "auto", "order": 8}, medium={"speed": MEDIUM["speed"]})
    chosen = plan(gen, config)["plan"]
    assert chosen["cells"][0] >= 3 * 14 and chosen["cells"][1] >= 3 * 11 and chosen["radius"] >= 4


def test_the_report_counts_the_cells_that_were_stepped(gen):
    gen.samples(refined(3), "--report", "report.json")
    report = json.loads((gen.folder / "report.json").read_text())
    assert 1e9 * report["gcells_per_s"] / report["samples_per_s"] == pytest.approx(14 * 11 * 6 * 27, rel=1e-4)
