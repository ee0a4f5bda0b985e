"""What the planner refuses, and what its plan may depend on."""

import re
from dataclasses import replace

import numpy as np
import pytest
import wavegen
from support import small_config
from support.accuracy import plan, real_errors
from support.gradients import CASES, solver_for
from support.solutions import npy_file

SMOOTH = {"speed": {"type": "random_field", "range": [1, 2], "cutoff": 2}}
SHARP = {"speed": {"type": "inclusions", "range": [1, 2]}}
JUMPS = {"density": {"type": "inclusions", "range": [1, 10], "count": 6}}
POINT = {"type": "point", "width": {"uniform": [0.15, 0.2]}}
BASE = small_config(grid={"shape": [24, 20]}, time={"end": 0.3}, families=[POINT])
OUT_OF_REACH = BASE | {"grid": {"shape": [12, 12]}, "medium": JUMPS, "solver": {"tolerance": 1e-7}}
OUT_OF_REACH |= {"families": [{"type": "point", "width": 0.3}], "time": {"end": 0.2}}


def test_a_refusal_writes_nothing_and_names_a_tolerance_that_is_accepted(gen):
    said = gen.run("--config", gen.write(OUT_OF_REACH), "--output", "refused", status=2).stderr
    assert not (gen.folder / "refused").exists()
    assert "jumps in density" in said
    reached, offered = map(float, re.search(r"reach about (\S+);.*solver.tolerance to (\S+)", said).groups())
    assert 1e-7 < reached < offered
    accepted = OUT_OF_REACH | {"solver": {"tolerance": offered}}
    assert plan(gen, accepted)["label_error"] <= offered


@pytest.mark.parametrize("kind", ["Stream", "Solver"])
def test_python_raises_the_same_refusal(kind):
    with pytest.raises(wavegen.ConfigError, match=r"jumps in density.*set solver\.tolerance to"):
        getattr(wavegen, kind)(OUT_OF_REACH)


@pytest.mark.parametrize(
    "changes", [{"medium": SMOOTH, "boundary": {"x": "open"}}, {"medium": SHARP}], ids=["smooth", "sharp"]
)
def test_the_plan_depends_on_neither_counts_seed_threads_nor_instruction_set(gen, changes):
    def chosen(*arguments, env=None):
        stated = plan(gen, BASE | changes, *arguments, env=env)
        return stated["plan"], stated["label_error"]

    wanted = chosen("--threads=1")
    assert chosen("--threads=3", '--set=samples={"train": 90000, "test": 7}', "--set=seed=5") == wanted
    assert chosen(env={"WAVEGEN_CPU": "avx2" if "boundary" in changes else "portable"}) == wanted
    assert chosen("--label-samples=3")[0] == wanted[0]


def test_a_tighter_tolerance_takes_a_finer_mesh(gen):
    config = BASE | {"medium": SMOOTH}
    loose, tight = (plan(gen, config | {"solver": {"tolerance": value}}) for value in (0.03, 1e-4))
    assert loose["plan"]["cells"][0] < tight["plan"]["cells"][0]
    assert tight["label_error"] <= 1e-4 < loose["label_error"] <= 0.03


def test_steps_reach_a_tolerance_that_float32_cannot(gen):
    config = BASE | {"solver": {"engine": "stencil", "tolerance": 2e-7}, "output": {"dtype": "float64"}}
    config["families"] = [{"type": "point", "width": 0.25}]
    assert real_errors(gen.samples(config)).mean() < 2e-7


@pytest.mark.parametrize(("medium", "tolerance"), [({}, 1e-3), (SMOOTH, 1e-3), (SHARP, 0.01)])
def test_the_default_tolerance_is_wider_where_a_material_can_jump(gen, medium, tolerance):
    assert plan(gen, BASE | {"medium": medium})["tolerance"] == tolerance


def test_a_rare_family_of_another_split_meets_the_tolerance_too(gen):
    narrow = {"type": "point", "name": "narrow", "width": 0.09, "weight": 0.01, "splits": ["test"]}
    families = [{"type": "point", "width": 0.3, "splits": ["train"]}, narrow]
    config = BASE | {"grid": {"shape": [36, 36]}, "medium": SMOOTH, "families": families}
    assert real_errors(gen.dataset(config | {"samples": {"train": 1, "test": 6}}), "test").mean() < 1e-3


def test_a_rare_width_meets_the_tolerance(gen):
    """One draw in 10,000 is narrower than the last of these."""

    def modes(width):
        config = {"grid": {"shape": [64, 64]}, "families": [{"type": "point", "width": width}]}
        return plan(gen, config | {"samples": 1})["plan"]["cells"][0]

    assert modes({"normal": [0.2, 0.03]}) >= modes(0.088) > modes(0.2)


def test_the_roughest_entry_of_a_file_meets_the_tolerance(gen):
    x, y = np.indices((32, 32)) / 32 - 0.5
    widths = np.where(np.arange(1000) == 2, 0.07, 0.16)[:, None, None]
    np.save(gen.folder / "starts.npy", np.exp(-(x**2 + y**2) / widths**2))
    family = {"type": "file", "path": str(gen.folder / "starts.npy")}
    config = BASE | {"grid": {"shape": [32, 32]}, "medium": SMOOTH, "families": [family], "samples": 3}
    assert real_errors(gen.samples(config)).max() < 1e-2


def test_a_loose_tolerance_takes_a_mesh_whose_step_can_fit_the_attenuation():
    case = CASES["quality"]
    assert solver_for(replace(case, config=case.config | {"solver": {"tolerance": 0.2}})).label_error <= 0.2


def test_a_named_scheme_and_its_truth_are_compared_at_the_same_times(gen):
    """No eighth of these steps is a whole number of them."""
    config = BASE | {"boundary": "open", "solver": {"scheme": "verlet"}, "time": {"steps": 11, "frames": 12}}
    true = real_errors(gen.samples(config | {"samples": 4})).mean()
    assert true / 2 < plan(gen, config)["label_error"] < 2 * true


@pytest.mark.parametrize(
    ("shape", "boundary", "medium"),
    [
        ([20, 24], "open", {}),
        pytest.param(
            [20, 24], {"x": ["wall", "open"], "y": ["open", "free"]}, SMOOTH, marks=pytest.mark.heavy
        ),
        pytest.param([20, 24], {"x": "open"}, SMOOTH | {"density": SMOOTH["speed"]}, marks=pytest.mark.heavy),
        pytest.param([10, 8, 12], {"z": "open"}, {}, marks=pytest.mark.heavy),
    ],
)
def test_starts_that_open_sides_cut_meet_the_tolerance(gen, monkeypatch, shape, boundary, medium):
    """The truth is on a larger domain, with elements of a degree that suits the short waves of a cut."""
    monkeypatch.setattr("oracle_sample.degree_for", lambda _: 6)
    axes = np.meshgrid(*(np.linspace(0, 1, cells) for cells in shape), indexing="ij")
    starts = np.stack([1 + axes[0] * axes[-1], np.cos(5 * axes[0] + 4 * axes[-1])])
    config = {"grid": {"shape": shape, "spacing": 1}, "boundary": boundary, "medium": medium}
    config |= {"time": {"end": 6}, "families": [npy_file(gen, "cut", starts)], "samples": 8 if medium else 2}
    folder = gen.dataset(config)
    assert real_errors(folder).mean() < 1e-3
    gen.run("verify", folder, "--resolve", 2)  # with the plan as the folder records it


def test_errors_that_differ_widely_get_a_wider_margin(gen):
    """The few starts that lie across an interface have most of the error, and the pilots hold too few."""
    config = {
        "samples": 1,
        "grid": {"shape": [32, 32]},
        "boundary": "free",
        "medium": {"speed": {"type": "layers", "range": [1, 2]}},
        "time": {"end": 0.4},
        "solver": {"tolerance": 0.0034},
        "families": [{"type": "point", "width": 0.1}],
    }
    assert plan(gen, config, "--label-samples=128")["label_error"] < 0.75 * 0.0034
