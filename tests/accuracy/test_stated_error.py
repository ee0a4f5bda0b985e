"""A named scheme's label error is measured and stated, with its cause."""

import json

import pytest
from support import small_config
from support.accuracy import plan, real_errors
from support.solutions import VERLET

CENTRED = {"type": "point", "position": [0.5, 0.4], "width": 0.1}
SMOOTH = {"type": "random_field", "range": [1, 1.5], "cutoff": 2}
BLOBS = {"type": "inclusions", "range": [1, 2], "background": 1, "count": 4, "size": 0.2}
NO_TIME_ERROR = {"scheme": "chebyshev", "order": 8}
NAMED = small_config(samples=8, grid={"shape": [32, 32]}, time={"end": 0.3}, solver=VERLET)


@pytest.mark.parametrize(
    "changes",
    [
        {"solver": {"scheme": "leapfrog"}, "boundary": "free"},
        {"boundary": "open", "time": {"end": 0.5, "frames": 5}, "samples": 3},
        {"medium": {"speed": SMOOTH}, "solver": VERLET | {"order": 4, "refine": 2}},
        {"medium": {"speed": BLOBS}, "solver": NO_TIME_ERROR, "boundary": "wall"},
        {"medium": {"density": BLOBS}},
        {"equation": "advection", "solver": {"scheme": "leapfrog"}},
        {"equation": "heat", "solver": {"scheme": "euler"}, "boundary": "wall", "time": {"end": 0.005}},
        {"solver": {"scheme": "exact"}, "output": {"mantissa_bits": 8}},
    ],
    ids=["leapfrog", "open", "refined", "sharp speed", "sharp density", "advection", "heat", "rounded"],
)
def test_it_is_within_a_factor_of_two_of_the_real_one(gen, changes):
    folder = gen.dataset(NAMED | changes)
    stated = json.loads((folder / "manifest.json").read_text())
    assert 0.5 < stated["label_error"] / real_errors(folder).mean() < 2
    assert stated["label_error"] <= stated["label_error_max"]


@pytest.mark.parametrize(
    ("equation", "scheme", "boundary"),
    [("acoustic", "verlet", "wall"), ("advection", "leapfrog", "periodic"), ("heat", "euler", "wall")],
)
def test_it_falls_with_the_square_of_the_cell(gen, equation, scheme, boundary):
    config = small_config(equation=equation, boundary=boundary, solver={"scheme": scheme}, families=[CENTRED])
    config["time"] = {"end": 0.01 if equation == "heat" else 0.5}
    coarse, fine = (plan(gen, config | {"grid": {"shape": [n, n]}})["label_error"] for n in (64, 128))
    assert coarse / fine == pytest.approx(4, rel=0.1)


def test_a_truth_on_the_same_grid_is_not_called_finer(gen):
    config = NAMED | {
        "grid": {"shape": [16, 12]},
        "medium": {"speed": SMOOTH},
        "families": [{"type": "point"}],
    }
    assert plan(gen, config)["label_error_method"] == "a more accurate run, with no error in time"


def test_finer_runs_find_the_error_that_the_exact_solution_does(gen):
    config = NAMED | {"families": [CENTRED]}
    exact = plan(gen, config)
    finer = plan(gen, config | {"medium": {"speed": {"type": "layers", "range": [1, 1]}}})
    assert "exact" in exact["label_error_method"] and "times as fine" in finer["label_error_method"]
    assert finer["label_error"] == pytest.approx(exact["label_error"], rel=0.01)


@pytest.mark.parametrize(
    ("cause", "changes", "remedy"),
    [
        ("time step", {"solver": VERLET | {"order": 8}}, "solver.scheme=chebyshev"),
        ("grid", {"solver": {"scheme": "chebyshev"}}, "solver.order=8"),
        ("interfaces", {"medium": {"speed": BLOBS}, "solver": NO_TIME_ERROR}, "solver.refine=3"),
        ("stored type", {"solver": NO_TIME_ERROR, "output": {"mantissa_bits": 3}}, "output.mantissa_bits=12"),
    ],
)
def test_the_remedy_for_the_stated_cause_helps(gen, cause, changes, remedy):
    config = NAMED | {"time": {"end": 0.8}, "families": [CENTRED]} | changes
    before, after = plan(gen, config), plan(gen, config, "--set", remedy)
    assert before["label_error_cause"] == cause and before["advice"]
    assert after["label_error"] < before["label_error"] / 2


def test_families_count_by_their_weights(gen):
    narrow = CENTRED | {"name": "narrow", "width": 0.07}
    wide = [CENTRED | {"name": f"wide{n}", "width": 0.2} for n in range(9)]
    of_narrow, of_wide = (plan(gen, NAMED | {"families": [one]})["label_error"] for one in (narrow, wide[0]))
    mixed = plan(gen, NAMED | {"families": [narrow | {"weight": 81}, *wide]})
    assert mixed["label_error"] == pytest.approx(0.9 * of_narrow + 0.1 * of_wide, rel=0.03)
    rare = plan(gen, NAMED | {"families": [narrow | {"weight": 0.01}, *wide]})
    assert rare["label_error_max"] == pytest.approx(of_narrow, rel=0.02)


def test_a_quiet_last_frame_does_not_hide_the_earlier_ones(gen):
    config = NAMED | {"families": [CENTRED], "boundary": "open"}
    last = plan(gen, config | {"time": {"end": 1.6}})
    frames = plan(gen, config | {"time": {"end": 1.6, "frames": 9}})
    assert frames["label_error"] > 3 * last["label_error"] and frames["label_error_frames"] == 4


def test_the_number_of_samples(gen):
    assert plan(gen, NAMED)["label_error_samples"] >= 4
    assert plan(gen, NAMED, "--label-samples=11")["label_error_samples"] == 11
    said = gen.run("plan", "--config", gen.write(NAMED), "--label-samples=0", status=2).stderr
    assert "--label-samples" in said


def test_the_manifest_and_the_card_give_mean_maximum_and_method(gen):
    stated, folder = plan(gen, NAMED), gen.dataset(NAMED)
    manifest, card = json.loads((folder / "manifest.json").read_text()), (folder / "README.md").read_text()
    keys = [key for key in stated if key.startswith("label_error")]
    assert len(keys) >= 6 and all(manifest[key] == stated[key] for key in keys)
    assert f"mean {100 * stated['label_error']:.3g}%, maximum {100 * stated['label_error_max']:.3g}%" in card
    assert stated["label_error_method"] in card


def test_one_loud_shot_among_faint_ones_weighs_as_it_does_in_the_sample(gen):
    faint = [[0.3, 0.3], [0.35, 0.45], [0.3, 0.6], [0.4, 0.5], [0.25, 0.7]]
    config = {
        "samples": 1,
        "grid": {"shape": [24, 24]},
        "boundary": "wall",
        "medium": {"speed": 1},
        "time": {"end": 0.7},
        "solver": {"tolerance": 3e-3},
        "shots": {"positions": [*faint, [0.92, 0.93]], "wavelet": {"type": "ricker", "frequency": 3}},
        "receivers": {"positions": [[0.97, 0.88], [0.86, 0.96], [0.9, 0.85]], "every": 2},
    }
    folder = gen.dataset(config)
    stated = json.loads((folder / "manifest.json").read_text())["label_error"]
    assert stated == pytest.approx(real_errors(folder).mean(), rel=0.4)
