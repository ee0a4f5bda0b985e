"""What a Solver refuses, and how it says so."""

import numpy as np
import pytest
import wavegen
from support import small_config
from support.package import same_bits
from support.solvers import BASE, GIVEN, LINE, RICKER, C, Exported, P


def spoilt(array, value, at=(70, 5, 19)):
    array = array.astype(np.result_type(array, value))
    array[at] = array[90, 0, 0] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"initial": spoilt(P, np.nan)}, r"sample 70: initial is nan at cell \(5, 19\)"),
        ({"initial": spoilt(P.astype("f2"), np.inf)}, "sample 70: initial is inf"),
        ({"initial": spoilt(P, np.float64(1e39))}, "sample 70.*finite in float32"),
        ({"speed": spoilt(C, 2.001)}, "sample 70: speed is 2.00.*bounds of 1 to 2"),
        ({"speed": spoilt(C, 0.0)}, "sample 70: speed is 0 "),
        ({"speed": spoilt(C, np.nan)}, "sample 70: speed is nan"),
        ({"velocity": np.stack([P, spoilt(P, -np.inf)], 1)}, "sample 70: velocity_y is -inf"),
        ({"density": spoilt(np.ones_like(C), 1.5)}, "sample 70: density is 1.5.*medium.density"),
        ({"initial": P[0]}, r"initial has the shape \[24, 20\].*\[n, 24, 20\]"),
        ({"initial": P.transpose(0, 2, 1)}, r"shape \[100, 20, 24\]"),
        ({"initial": P[:, None, None, None, None]}, "initial has the shape"),
        ({"initial": np.stack([P, P], 1)}, "initial has the shape"),
        ({"velocity": P}, r"\[n, 2, 24, 20\] or \[n, 24, 20, 2\]"),
        ({"speed": C[:1]}, "initial has 100 samples, and speed has 1"),
        ({"indices": [1]}, "indices has 1 samples"),
        ({"indices": [-1] * 100}, "an index is -1"),
        ({"speed": None}, "pass speed"),
        ({"initial": None}, "pass initial"),
        ({"initial": None, "speed": C[0]}, "pass initial"),
        ({"initial": None, "speed": None}, "there is no batch"),
        ({"initial": P * 1j}, "complex64; give real numbers"),
        ({"initial": Exported(P * 1j)}, "convert it to float32"),
        ({"initial": np.ma.masked_less(P, 0)}, "masked"),
        ({"initial": "p.npy"}, "give real numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_the_solver_goes_on(changes, message):
    solver = wavegen.Solver(BASE, threads=2)
    want = solver(P[:3], speed=C[:3])["y"]
    with pytest.raises(wavegen.ConfigError, match=message):
        solver(**{"initial": P, "speed": C} | changes)
    assert same_bits(solver(P[:3], speed=C[:3])["y"], want)


FLOW = {"type": "advection", "velocity": [{"uniform": [1, 2]}, 0]}
EMITTER = {"type": "emitter", "wavelet": RICKER}
MAZE = {"medium": {"density": {"type": "inclusions", "range": [1, 2]}}}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("changes", "arrays", "message"),
    [
        ({"medium": {"speed": {"uniform": [1, 2]}}}, {"initial": P}, "speed varies; pass it, or indices"),
        ({"medium": {"speed": {"uniform": [1, 2]}}}, {"initial": P, "speed": C}, "the config's is uniform"),
        ({"families": [{"type": "point"}]}, {"speed": C}, "pass initial, or indices"),
        (
            {"families": [{"type": "point"}, EMITTER]},
            {"initial": P, "speed": C},
            "differ between samples; pass indices",
        ),
        ({"medium": {"bulk_modulus": 1, "density": GIVEN}}, {"initial": P, "speed": C}, "only the density"),
        (
            {"medium": None, "solver": None, "equation": "heat"},
            {"initial": P, "speed": C},
            "takes no speed; pass only initial",
        ),
        ({"medium": None, "solver": None, "equation": FLOW}, {"initial": P}, "equation.velocity varies"),
        (
            MAZE | {"families": [{"type": "point", "obstacles": "avoid"}]},
            {"density": C[:1], "indices": [0]},
            "cannot avoid",
        ),
    ],
)
def test_nothing_is_drawn_or_dropped_unasked(changes, arrays, message):
    solver = wavegen.Solver({key: value for key, value in (BASE | changes).items() if value})
    with pytest.raises(wavegen.ConfigError, match=message):
        solver(**arrays)


def test_only_a_solver_takes_a_given_medium(gen):
    config = small_config(medium={"speed": GIVEN})
    assert "only a wavegen.Solver" in gen.run("--config", gen.write(config), status=2).stderr
    with pytest.raises(wavegen.ConfigError, match=r"medium.speed: only a wavegen\.Solver"):
        wavegen.Stream(config)
    for speed, message in (
        ({"type": "given"}, '"range" is missing'),
        (GIVEN | {"scale": "log"}, "not drawn"),
        ({"type": "inclusions", "range": [1, 2], "background": GIVEN}, "within another"),
    ):
        with pytest.raises(wavegen.ConfigError, match=message):
            wavegen.Solver(BASE, overrides={"medium.speed": speed})


def test_the_faults_of_files_are_found():
    solver = wavegen.Solver(BASE | {"output": {"dtype": "float16"}})

    def solve(*amplitudes):
        return solver(P[:3] * np.reshape(amplitudes, (3, 1, 1)), speed=C[:3])

    with pytest.raises(wavegen.StreamError, match="sample 1 overflows float16"):
        solve(1, 1e6, 1e6)
    with pytest.raises(wavegen.StreamError, match="sample 2 is not finite"):
        solve(1, 1, 3e38)
    with pytest.raises(wavegen.StreamError, match="sample 1 underflows float16"):
        solve(1, 1e-7, 1)
    padded = solve(1, 1, 0)["y"]
    assert padded[0].any() and not padded[2].any()


def test_a_weak_sample_is_judged_by_the_configs_own_draws_and_not_by_its_batch():
    def solve(drawn, *given):
        point = {"type": "point", "width": 0.1, "amplitude": drawn}
        config = BASE | {"medium": {}, "output": {"dtype": "float16"}, "families": [point]}
        return wavegen.Solver(config)(P[: len(given)] * np.reshape(given, (-1, 1, 1)))["y"]

    assert same_bits(solve(1, 1e-6)[0], solve(1, 1e-6, 1)[0])
    with pytest.raises(wavegen.StreamError, match="sample 0 underflows float16"):
        solve(1e-6, 1e-6, 1)


DRAWN = {"uniform": [0.3, 0.6]}


@pytest.mark.parametrize(
    "changes",
    [
        {"shots": {"positions": [[DRAWN, 0.3]], "wavelet": RICKER}},
        {"shots": {"positions": [[0.3, 0.3]], "wavelet": RICKER | {"frequency": {"choice": [7, 8]}}}},
        {"shots": {"positions": [[0.3, 0.3]], "wavelet": RICKER, "amplitude": DRAWN}},
        {"shots": {"positions": [[0.3, 0.3]], "wavelet": RICKER}, "receivers": {"positions": [[DRAWN, 0.5]]}},
        {"families": [EMITTER]},
    ],
    ids=["position", "wavelet", "amplitude", "receiver", "emitter"],
)
def test_a_drawn_survey_goes_by_indices_and_never_by_the_place_in_the_batch(changes):
    config = BASE | {"boundary": "wall", "time": {"steps": 40}, "receivers": {"positions": LINE}}
    solver = wavegen.Solver(config | changes)
    with pytest.raises(wavegen.ConfigError, match="pass indices"):
        solver(speed=C[:2])
    alone = solver(speed=C[1:2], indices=[7])["traces"]
    assert same_bits(solver(speed=C[:2], indices=[3, 7])["traces"][1:], alone)
