"""A Solver's gradients in PyTorch and JAX, beside Deepwave's, and on a long run."""

import numpy as np
import pytest
import wavegen
from support import distance
from support.gradients import CASES, RICKER, arrays_for, given, pull_back, smooth_field, solver_for
from support.package import run_python, same_bits

pytestmark = pytest.mark.heavy
CASE = CASES["named velocity"]


@pytest.fixture(scope="module")
def problem():
    """The speed is shared, and the velocity has its components last. The loss is half the sum of squares."""
    solver, arrays = solver_for(CASE, parameters=True), arrays_for(CASE)
    arrays = {
        "initial": np.concatenate([arrays["initial"], -2 * arrays["initial"]]),
        "velocity": np.moveaxis(np.concatenate([arrays["velocity"]] * 2), 1, -1),
        "speed": arrays["speed"][0],
    }
    frames = solver(**arrays)["frames"]
    return solver, arrays, pull_back(solver, arrays, tuple(arrays), {"frames": frames})


def test_pytorch(problem):
    import torch

    solver, arrays, want = problem
    tensors = {name: torch.tensor(values, requires_grad=True) for name, values in arrays.items()}
    out = solver(**tensors)
    solver(tensors["initial"] * 3, speed=tensors["speed"])  # takes the place of the first call's tape
    (out["frames"].square().sum() / 2).backward()
    assert all(distance(tensors[name].grad.numpy(), want[name]) < 1e-14 for name in want)
    assert len(out["parameters"]) == 2 and same_bits(out["y"].detach().numpy(), solver(**arrays)["y"])
    with torch.no_grad():
        assert not solver(**tensors)["y"].requires_grad

    def loss(speed):
        return solver(**arrays | {"speed": speed})["frames"].square().sum() / 2

    speed = tensors["speed"]
    assert distance(torch.func.grad(loss)(speed.detach().float()).numpy(), want["speed"]) < 1e-5
    # The cotangent of a sum requires no gradient, so only the Solver can tell that this one is not constant.
    (gradient,) = torch.autograd.grad(solver(**tensors)["y"].sum(), speed, create_graph=True)
    with pytest.raises(wavegen.ConfigError, match="no second derivatives"):
        (gradient.square().sum() + speed.sum()).backward()
    with torch.autograd.forward_ad.dual_level(), pytest.raises(wavegen.ConfigError, match="forward-mode"):
        loss(torch.autograd.forward_ad.make_dual(speed.detach(), speed.detach()))
    with pytest.raises(wavegen.ConfigError, match="density is one number"):
        solver(**arrays, density=torch.ones(2, requires_grad=True))


def test_jax(problem):
    import jax
    import wavegen.jax

    solver, arrays, want = problem

    def loss(arrays):
        return (wavegen.jax.solve(solver, **arrays, indices=range(2))["frames"] ** 2).sum() / 2

    for gradients in (jax.grad(loss)(arrays), jax.jit(jax.grad(loss))(arrays)):
        assert all(distance(np.asarray(gradients[name]), want[name]) < 1e-5 for name in want)

    def by_speed(speed):
        return loss(arrays | {"speed": speed})

    speeds = np.stack([arrays["speed"][::-1], arrays["speed"]])
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(by_speed)))(speeds)
    assert distance(np.asarray(gradients[1]), want["speed"]) < 1e-5
    assert values[0] != values[1] and float(values[0]) == pytest.approx(float(by_speed(speeds[0])), rel=1e-5)
    rows = jax.jacrev(lambda speed: by_speed(speed) * np.float32([1, 3]))(speeds[1])
    assert distance(np.asarray(rows[1]), 3 * want["speed"]) < 1e-5
    with pytest.raises(Exception, match=r"JVP|forward-mode"):
        jax.grad(lambda speed: jax.grad(by_speed)(speed).sum())(speeds[1])
    with pytest.raises(wavegen.ConfigError, match="density is one number"):
        jax.jit(jax.grad(lambda density: loss(arrays | {"density": density})))(1.0)


def test_deepwave_agrees():
    """On its stencil and step, so that only the layers differ."""
    import deepwave
    import torch

    steps, dt, shots, receivers = 300, 0.3, [[8, 9], [8, 28]], [[30, y] for y in range(8, 30, 3)]
    config = {
        "grid": {"shape": [40, 36], "spacing": 1},
        "medium": {"speed": given(1, 1.6)},
        "time": {"steps": steps, "dt": dt},
        "shots": {"positions": (np.array(shots) + 0.5).tolist(), "wavelet": RICKER | {"delay": 20}},
        "receivers": {"positions": (np.array(receivers) + 0.5).tolist()},
        "solver": {"scheme": "verlet", "order": 4},
    }
    speed = torch.tensor(1.3 + 0.2 * np.sign(smooth_field((40, 36), 0)), requires_grad=True)
    ours = wavegen.Solver(config, threads=1)(speed=speed)["y"][0, :, :steps]
    theirs = deepwave.scalar(
        speed[0],
        1.0,
        dt,
        source_amplitudes=-deepwave.wavelets.ricker(0.07, steps, dt, 20, dtype=torch.float64).repeat(2, 1, 1),
        source_locations=torch.tensor(shots)[:, None],
        receiver_locations=torch.tensor(receivers).repeat(2, 1, 1),
        pml_width=30,
        pml_freq=0.07,
    ).receiver_amplitudes.mT
    got, want = (torch.autograd.grad(traces.square().sum(), speed)[0].numpy() for traces in (ours, theirs))
    assert distance(got[:, 1:-1, 1:-1], want[:, 1:-1, 1:-1]) < 2e-3 and distance(got, want) < 1e-2


def test_memory_stays_within_the_budget_at_ten_times_the_seismic_steps():
    """The grid is small, so that the plan is quick, but the snapshots alone would take 60 MB."""
    code = """
        import re
        from support.gradients import RICKER, SHARP, VERLET, Case, arrays_for, pull_back, solver_for
        def resident(key):
            return 1024 * int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
        config = {
            "boundary": "wall",
            "medium": {"speed": SHARP},
            "time": {"steps": 10000, "dt": 0.1},
            "shots": {"positions": [[5, 7]], "wavelet": RICKER},
            "receivers": {"positions": [[15, 12]], "dt": 2},
            "solver": VERLET,
        }
        case, gradients, growths = Case(config, 0, ()), [], []
        for memory in (5e6, 2e9):
            with solver_for(case, memory=memory) as solver:
                arrays = arrays_for(case)
                solver(**arrays)
                before = resident("VmRSS")
                open("/proc/self/clear_refs", "w").write("5")  # forgets the peak so far
                traces = solver._solve(arrays, None, ("speed",), 1)["y"]
                gradients.append(pull_back(solver, arrays, ("speed",), {"y": traces}, 1)["speed"].copy())
                growths.append(resident("VmHWM") - before)
        assert growths[0] < 5e6 and growths[1] > 5e7, growths
        print(gradients[0].any() and gradients[0].tobytes() == gradients[1].tobytes())
    """
    assert run_python(code) == "True\n"
