"""wavegen.Solver on CUDA: its logic on the emulated GPU, then PyTorch and JAX on a real one."""

import os

import numpy as np
import pytest
import wavegen
from support.emulation import emulate
from support.gradients import CASES, Loss, arrays_for, solver_for
from support.package import same_bits

CONFIG = {
    "grid": {"shape": [12, 35]},
    "boundary": {"x": "wall", "y": "free"},
    "time": {"steps": 2, "frames": 3},
    "medium": {"speed": {"type": "given", "range": [1, 2]}, "density": {"uniform": [1, 2]}},
    "output": {"fields": ["pressure", "velocity"]},
    "solver": {"scheme": "verlet"},  # a finer grid would take long to emulate
}
SETUP = f"""
        from support.dlpack_producer import Pending
        config, draws = {CONFIG!r}, np.random.default_rng(0)
        arrays = dict(
            initial=draws.random((3, 35, 12), np.float32).transpose(0, 2, 1),
            velocity=draws.random((3, 2, 12, 35)).astype(np.float16),
            speed=1 + draws.random((3, 12, 35)),
            density=np.float32([1, 1.5, 2]),
        )
        def agree(got, want):
            same = (same_bits(Imported(got[key]).to_host(), want[key]) for key in want)
            return set(got) == set(want) and all(same)
"""


@pytest.mark.heavy
def test_emulated_arrays_are_waited_for_and_stay_on_their_gpu(tmp_path):
    code = """
        solver, host = wavegen.Solver(config, "cuda:1", streams=2), wavegen.Solver(config)
        pending = {name: Pending(values, 1) for name, values in arrays.items()}
        out = solver(**pending)
        assert agree(out, host(**arrays)) and out["y"].device == solver.device == "cuda:1"
        assert all(array.streams == [1] for array in pending.values())

        log = os.environ["EMULATED_COPY_LOG"]
        os.truncate(log, 0)
        again = solver(**pending)
        sizes, sketch = [int(line.split()[1]) for line in open(log)], 16 * (12 + 35) * 8
        assert max(size for size in sizes if size % sketch) < 12 * 35 * 4  # sketches and flags, but no field
        solver.close()
        assert agree(again, host(**arrays))
    """
    emulate(SETUP + code, gpus=2, copy_log=tmp_path / "copies")


@pytest.mark.heavy
def test_an_emulated_gpu_takes_host_arrays_and_its_own_results():
    code = """
        config |= {"solver": {"scheme": "verlet", "refine": 2}, "output": {}, "time": {"steps": 1}}
        solver, host = wavegen.Solver(config, "cuda", streams=1), wavegen.Solver(config)
        out, want = solver(**arrays), host(**arrays)
        assert agree(out, want)
        assert agree(solver(out["y"], speed=2, density=1), host(want["y"], speed=2, density=1))
    """
    emulate(SETUP + code)


@pytest.mark.parametrize("kind", ["Solver", "Stream"])
def test_pilots_on_the_emulated_gpu_give_the_cpus_plan(tmp_path, kind):
    code = f"""
        config = {{"samples": 1, "grid": {{"shape": [8, 8]}}, "time": {{"steps": 1}}}}
        config |= {{"solver": {{"scheme": "verlet"}}, "families": [{{"type": "point", "width": 0.3}}]}}
        errors, events = [], []
        for os.environ["WAVEGEN_PILOTS"] in ("cpu", "cpu", "gpu"):
            errors.append(wavegen.{kind}(config, device="cuda:1").label_error)
            events.append(open(os.environ["EMULATED_LOG"]).read().splitlines())
        assert errors[0] == errors[2] > 0 and set(events[2]) == {{"context 1", "launch 1"}}
        assert len(events[2]) - len(events[1]) > len(events[1]) - len(events[0])
    """
    emulate(code, gpus=2, log=tmp_path / "log")


@pytest.mark.heavy
def test_emulated_bad_arrays_are_named():
    code = """
        solver = wavegen.Solver(config, "cuda", streams=1)
        spoilt = arrays["speed"].copy()
        spoilt[2, 11, 34] = 3
        with pytest.raises(wavegen.ConfigError, match=r"sample 2: speed is 3 at cell .11, 34."):
            solver(**arrays | {"speed": Pending(spoilt, 0)})
        for other in (solver, wavegen.Solver(config)):
            with pytest.raises(wavegen.ConfigError, match=f"on cuda:1, and this solver is on {other.device}"):
                other(**arrays | {"speed": Pending(arrays["speed"], 1)})
        with pytest.raises(wavegen.ConfigError, match="one device"):
            wavegen.Solver(config, "cuda:0,1")
        assert agree(solver(**arrays), wavegen.Solver(config)(**arrays))
    """
    emulate(SETUP + code, gpus=2)


def host_arrays():
    draws = np.random.default_rng(0)
    shapes = {"initial": (70, 12, 35), "velocity": (70, 2, 12, 35), "speed": (70, 12, 35), "density": (70,)}
    return {name: 1 + draws.random(shape, np.float32) for name, shape in shapes.items()}


@pytest.mark.gpu
def test_torch_tensors_that_a_slow_stream_still_writes():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    solver, ready = (
        wavegen.Solver(CONFIG, "cuda"),
        {k: torch.tensor(v).cuda() for k, v in host_arrays().items()},
    )
    late = torch.full_like(ready["initial"], torch.nan)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**9)
        late.copy_(ready["initial"])
        out = solver(**ready | {"initial": late})
    for key, want in wavegen.Solver(CONFIG)(**host_arrays()).items():
        assert same_bits(torch.from_dlpack(out[key]).cpu(), want)


@pytest.mark.gpu
def test_torch_tensors_on_a_gpu_that_is_not_the_current_one():
    torch = pytest.importorskip("torch")
    if torch.cuda.device_count() < 2:
        pytest.skip("PyTorch finds no second GPU")
    out = wavegen.Solver(CONFIG, "cuda:1")(
        **{k: torch.tensor(v, device="cuda:1") for k, v in host_arrays().items()}
    )
    assert same_bits(torch.from_dlpack(out["y"]).cpu(), wavegen.Solver(CONFIG)(**host_arrays())["y"])


@pytest.mark.gpu
def test_jax_arrays_on_a_gpu(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX finds no GPU")
    out = wavegen.Solver(CONFIG, "cuda")(
        **{k: jax.numpy.asarray(v[::-1])[::-1] for k, v in host_arrays().items()}
    )
    for key, want in wavegen.Solver(CONFIG)(**host_arrays()).items():
        assert same_bits(jax.dlpack.from_dlpack(out[key]), want)


@pytest.mark.gpu
@pytest.mark.parametrize("survey", [False, True])
def test_gradients_on_a_gpu_are_the_cpus(survey):
    torch = pytest.importorskip("torch")
    device = os.getenv("WAVEGEN_DEVICE", "cuda")
    if device != "cpu" and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    config = {"grid": {"shape": [48, 40]}, "boundary": {"x": "open", "y": "free"}, "time": {"end": 0.5}}
    config["medium"] = {"speed": {"type": "given", "range": [1, 2], "smooth": True}}
    config["solver"] = {"tolerance": 0.01}
    x, y = np.meshgrid(np.linspace(-1, 1, 48), np.linspace(-1, 1, 40), indexing="ij")
    arrays = {"speed": 1.3 + 0.3 * np.exp(-8 * (x**2 + y**2))}
    if survey:
        config["shots"] = {
            "positions": [[0.2, 0.3], [0.2, 0.5]],
            "wavelet": {"type": "ricker", "frequency": 5},
        }
        config["receivers"] = {"positions": [[0.5, 0.2], [0.5, 0.6]]}
    else:
        arrays["initial"] = np.exp(-40 * (x**2 + y**2))

    def gradients(place):
        tensors = {
            k: torch.tensor(np.float32([v, v]), device=place, requires_grad=True) for k, v in arrays.items()
        }
        wavegen.Solver(config, place)(**tensors)["y"].square().sum().backward()
        return [tensor.grad.cpu().numpy() for tensor in tensors.values()]

    for got, want in zip(gradients(device), gradients("cpu"), strict=True):
        assert np.abs(want).max() > 0 and np.abs(got - want).max() <= 1e-6 * np.abs(want).max()


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_gradient_has_the_cpus_bits(name):
    case = CASES[name]
    arrays = arrays_for(case)
    got, want = (
        Loss(solver_for(case, device=device), arrays, case.wanted or tuple(arrays)).gradients(tape=1)
        for device in (os.getenv("WAVEGEN_DEVICE", "cuda"), "cpu")
    )
    assert all(want[key].any() and same_bits(got[key], want[key]) for key in want)
