"""A Solver's gradients against central differences of its own results, and within a budget of memory."""

import numpy as np
import pytest
import wavegen
from support.emulation import emulate
from support.gradients import (
    CASES,
    CHEBYSHEV,
    RICKER,
    SMOOTH,
    SMOOTH_SOLID,
    Case,
    Loss,
    arrays_for,
    bump,
    given,
    pull_back,
    smooth_field,
    solver_for,
)
from support.package import run_python, same_bits


def directions(config, name, values, gradient):
    """Those that keep the class of the arrays, and with it the plan."""
    if name in ("initial", "velocity") or values.ndim < 2:
        return [values]
    smooth = values * smooth_field(values.shape[1:], 7)
    if config["medium"][name].get("smooth"):
        return [smooth]
    edge = np.zeros_like(values)
    edge[:, 0] = values[:, 0]
    random = values * np.random.default_rng(1).uniform(-1, 1, values.shape)
    return [smooth, random, edge, gradient * (values.max() / abs(gradient).max()) * (values > 0)]


def marks(name):
    takes_long = name in ("shots by density", "quality", "lossy spectra", "elastic shots", "elastic pressure")
    return [pytest.mark.heavy] * CASES[name].is_heavy + [pytest.mark.endurance] * takes_long


@pytest.mark.parametrize("case", [pytest.param(name, marks=marks(name)) for name in CASES])
def test_gradients_agree_with_central_differences(case):
    """For a start, which enters linearly, that is the test of dot products."""
    case = CASES[case]
    solver, arrays = solver_for(case), arrays_for(case)
    loss = Loss(solver, arrays, case.wanted or tuple(arrays))
    gradients = loss.gradients(tape=1)
    for name, gradient in gradients.items():
        assert gradient.shape == arrays[name].shape
        for direction in directions(case.config, name, arrays[name], gradient):
            step = 1e-5 * direction
            change = (loss({name: arrays[name] + step}) - loss({name: arrays[name] - step})) / 2
            size = np.linalg.norm(gradient) * np.linalg.norm(step)
            assert abs(np.vdot(gradient, step) - change) < case.tolerance * size, name
    assert all(same_bits(again, gradients[name]) for name, again in loss.gradients(tape=0).items())


def test_water_over_rock_has_the_gradients_of_a_sounding_emitter():
    """Its frames and traces both hold a near field."""
    config = {
        "equation": "elastic",
        "grid": {"shape": [10, 8], "spacing": 1},
        "boundary": "wall",
        "medium": {"speed": given(1.1, 2), "density": given(0.9, 2.1), "shear_speed": given(0, 1.1)},
        "families": [{"type": "emitter", "position": [5.2, 2.5], "force": [1, 0.5], "wavelet": RICKER}],
        "receivers": {"positions": [[1.5, 6.5], [5.5, 3.5]], "dt": 1},
        "time": {"end": 20, "frames": 3},
        "output": {"fields": ["displacement", "velocity"]},
        "solver": {"tolerance": 1},
    }
    water = np.broadcast_to(np.arange(10)[:, None] < 3, (1, 10, 8))
    values = {"speed": (1.2, 1.8), "density": (1.0, 2.0), "shear_speed": (0.0, 1.0)}
    arrays = {name: np.where(water, *pair) for name, pair in values.items()}
    loss = Loss(solver_for(Case(config, 0)), arrays, tuple(arrays))
    for name, gradient in loss.gradients(tape=1).items():
        for part in [~water] + [water] * (name != "shear_speed"):
            step = 1e-5 * arrays[name] * part * np.random.default_rng(0).random(part.shape)
            change = (loss({name: arrays[name] + step}) - loss({name: arrays[name] - step})) / 2
            size = np.linalg.norm(gradient * part) * np.linalg.norm(step)
            assert abs(np.vdot(gradient, step) - change) < 1e-3 * size, name


@pytest.mark.heavy
def test_a_solids_cell_on_an_open_side_has_the_gradient_of_all_beyond_it():
    """That by the shot's own cell is far larger, so a comparison with the gradient's norm would hide it."""
    config = {
        "equation": "elastic",
        "grid": {"shape": [12, 10], "spacing": 1},
        "medium": SMOOTH_SOLID,
        "shots": {"positions": [[3.2, 2.5]], "wavelet": RICKER, "force": [1, 0.5]},
        "receivers": {"positions": [[1.5, 7.5], [9.5, 1.5]], "dt": 1},
        "time": {"end": 50},
        "solver": {"tolerance": 0.03},
    }
    arrays = {name: np.full((1, 12, 10), np.mean(part["range"])) for name, part in SMOOTH_SOLID.items()}
    loss = Loss(solver_for(Case(config, 0)), arrays, tuple(arrays))
    loss.cotangents = {key: values * (key == "y") for key, values in loss.solve({}).items()}
    for name, gradient in loss.gradients(tape=1).items():
        step = 1e-5 * arrays[name]
        change = (loss({name: arrays[name] + step}) - loss({name: arrays[name] - step})) / 2
        assert np.vdot(gradient, step) == pytest.approx(change, rel=0.01), name


@pytest.mark.parametrize(("scheme", "end"), [({"scheme": "verlet"}, 40), (CHEBYSHEV, 14)])
def test_the_slow_wake_in_an_open_side_has_its_gradient(scheme, end):
    """The layer spares periods as long as the run, and once the front has left, little else remains."""
    case = Case({"boundary": "open", "medium": {"speed": SMOOTH}, "time": {"end": end}, "solver": scheme}, 0)
    arrays = arrays_for(case)
    loss = Loss(solver_for(case), arrays, ("speed",))
    loss.cotangents = {key: values * (key == "y") for key, values in loss.solve({}).items()}
    step = 1e-6 * arrays["speed"]
    change = (loss({"speed": arrays["speed"] + step}) - loss({"speed": arrays["speed"] - step})) / 2
    assert np.vdot(loss.gradients()["speed"], step) == pytest.approx(change, rel=5e-4)


def test_a_medium_on_its_bounds_has_the_gradient_of_one_within_them():
    case = CASES["verlet"]
    arrays = arrays_for(case) | {"speed": np.full((1, 24, 20), 1.6)}
    wider = {"medium.speed": given(1, 3), "time.dt": 0.1}
    on, within = (
        Loss(solver_for(case, overrides=overrides), arrays, ("speed",)).gradients()["speed"]
        for overrides in ({"time.dt": 0.1}, wider)
    )
    assert np.linalg.norm(on - within) < 1e-9 * np.linalg.norm(within)


def test_shared_and_uniform_materials_get_the_sums():
    solver = solver_for(CASES["verlet"])
    start = np.concatenate([bump((24, 20)), bump((24, 20), 0.6)])
    forms = np.full((2, 24, 20), 1.5), np.full((24, 20), 1.5), np.full(2, 1.5), np.array(1.5)
    full, shared, uniform, number = (
        Loss(solver, {"initial": start, "speed": speed}, ("speed",)).gradients()["speed"] for speed in forms
    )
    assert full.std() > 0
    for got, axes in ((shared, 0), (uniform, (1, 2)), (number, None)):
        np.testing.assert_allclose(got, full.sum(axes), rtol=1e-12, equal_nan=False)


@pytest.mark.parametrize("case", ["moving start", "named shots"])
def test_bits_depend_on_neither_memory_threads_nor_batch(case):
    case = CASES[case]
    one = arrays_for(case)
    three = {name: np.concatenate([values[..., ::-1], values, values]) for name, values in one.items()}
    loss = Loss(solver_for(case), one, tuple(one))
    want = loss.gradients(tape=1)
    cotangents = {key: np.concatenate([values] * 3) for key, values in loss.cotangents.items()}
    for options in ({"memory": 1}, {"threads": 2}):
        solver = solver_for(case, **options)
        solver._solve(three, None, tuple(one), 5)
        got = pull_back(solver, three, tuple(one), cotangents, 5)
        assert all(same_bits(got[name][1:2], want[name]) for name in want)


def test_a_tape_serves_only_its_own_call():
    case = CASES["verlet"]
    solver, arrays = solver_for(case), arrays_for(case)
    loss = Loss(solver, arrays, ("speed",))
    del loss.cotangents["x"]  # whose gradient by the speed does not grow with the start
    want = loss.gradients(tape=1)["speed"]
    solver._solve(arrays | {"initial": 2 * arrays["initial"]}, None, ("speed",), 2)
    assert same_bits(pull_back(solver, arrays, ("speed",), loss.cotangents, 1)["speed"], want)
    assert same_bits(pull_back(solver, arrays, ("speed",), loss.cotangents, 2)["speed"], 2 * want)


def test_a_cotangent_that_is_not_finite_spoils_no_later_call():
    case = CASES["named shots"]
    loss = Loss(solver_for(case), arrays_for(case), ("speed",))
    want, before = loss.gradients()["speed"], loss({})
    spoilt = {"y": np.full_like(loss.cotangents["y"], np.nan)}
    assert np.isnan(pull_back(loss.solver, loss.arrays, ("speed",), spoilt)["speed"]).any()
    assert loss({}) == before and same_bits(loss.gradients()["speed"], want)


def test_exact_labels_have_the_whole_gradient_at_a_start_of_zeros():
    solver = wavegen.Solver({"grid": {"shape": [24, 20]}, "time": {"end": 0.3}})
    rough, weights = np.random.default_rng(0).standard_normal((2, 1, 1, 24, 20))
    gradient = pull_back(solver, {"initial": 0 * rough}, ("initial",), {"y": weights})["initial"]
    assert np.vdot(gradient, rough) == pytest.approx(np.vdot(solver(rough)["y"], weights), rel=1e-4)


UNIFORM = {"medium": {"speed": {"uniform": [1, 2]}}}
SHARP = {"medium": {"density": given(1, 2)}}
VERLET = {"scheme": "verlet"}


@pytest.mark.parametrize(
    ("changes", "name", "shape", "message"),
    [
        ({}, "speed", (0,), "speed is one number"),
        (UNIFORM, "speed", (0, 24, 20), r"speed is uniform.*pass it as \[n\]"),
        (UNIFORM | {"solver": {"scheme": "exact"}}, "speed", (0,), "a material of exact labels"),
        ({"equation": "heat", "boundary": "fixed"}, "initial", (0, 24, 20), "a fixed side"),
        (
            {"equation": "heat", "solver": {"scheme": "euler"}},
            "initial",
            (0, 24, 20),
            "steps of this equation",
        ),
        (SHARP | {"solver": VERLET | {"order": 4}}, "density", (0,), "named scheme above order 2"),
        (
            SHARP | {"solver": VERLET, "output": {"fields": ["pressure", "velocity"]}},
            "density",
            (0,),
            "a velocity",
        ),
        (
            {"medium": {"obstacles": {"type": "given"}}, "solver": VERLET},
            "solid",
            (0, 24, 20),
            "solid is 0 or 1",
        ),
    ],
)
def test_what_has_no_gradient_is_refused_by_the_forward_call(changes, name, shape, message):
    solver = wavegen.Solver({"grid": {"shape": [24, 20]}, "time": {"steps": 4}} | changes)
    with pytest.raises(wavegen.ConfigError, match=message):
        solver._solve({"initial": np.empty((0, 24, 20)), name: np.empty(shape)}, None, (name,))


@pytest.mark.parametrize(
    ("medium", "family", "name"),
    [
        ({}, {"type": "point"}, "density"),
        ({"speed": given(1, 2)}, {"type": "front", "travel": "forward"}, "speed"),
    ],
)
def test_a_gradient_through_the_smoothing_of_a_drawn_start_is_refused(medium, family, name):
    medium = SHARP["medium"] | medium
    solver = solver_for(Case({"medium": medium, "families": [family | {"width": 3}], "solver": VERLET}, 0))
    arrays = {key: np.ones((1, 24, 20)) for key in medium}
    with pytest.raises(wavegen.ConfigError, match="the smoothing of a drawn start"):
        solver._solve(arrays, [0], (name,))


def test_a_wrong_request_is_refused():
    solver, arrays = solver_for(CASES["verlet"]), arrays_for(CASES["verlet"])
    with pytest.raises(wavegen.ConfigError, match="a gradient by density needs that array"):
        solver._solve(arrays, None, ("density",))
    with pytest.raises(wavegen.ConfigError, match="cotangent of y must have the shape"):
        pull_back(solver, arrays, ("speed",), {"y": np.zeros((1, 1, 20, 24))})


@pytest.mark.heavy
def test_bits_do_not_depend_on_the_width_of_vectors():
    """This layer ends within a vector of 8 or 16 cells."""
    code = """
        from support.gradients import CASES, Loss, arrays_for, solver_for
        case = CASES["quality"]
        case.config["solver"] = {"precision": "float32", "tolerance": 0.05}
        gradients = Loss(solver_for(case), arrays_for(case), ("speed", "quality")).gradients()
        assert all(values.any() for values in gradients.values())
        print([values.tobytes() for values in gradients.values()])
    """
    assert run_python(code) == run_python(code, WAVEGEN_CPU="portable")


@pytest.mark.heavy
@pytest.mark.endurance
def test_an_emulated_gpu_gives_the_same_bits():
    emulate("""
        from support.gradients import TINY, Loss, arrays_for, solver_for
        for name, case in TINY.items():
            arrays = arrays_for(case)
            wanted = case.wanted or tuple(arrays)
            want = Loss(solver_for(case), arrays, wanted).gradients()
            options = {"memory": 1} if name == "frames" else {}
            solver = solver_for(case, device="cuda", streams=1, **options)
            got = Loss(solver, arrays, wanted).gradients(tape=1)
            assert all(same_bits(got[key], want[key]) and want[key].any() for key in want), name
    """)
