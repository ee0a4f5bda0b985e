"""wavegen.Solver on the CPU: the bits of files, restarts, and the arrays that it takes."""

import json
import re
import textwrap

import numpy as np
import pytest
import wavegen
from support import ROOT, distance, read, small_config
from support.package import joined, mixed_config, rich_config, run_python, same_bits
from support.solvers import BASE, BOTH, GIVEN, LINE, RICKER, SHAPE, C, Exported, first_batch, medium, noise
from support.surveys import survey


@pytest.mark.heavy
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"boundary": {"x": ["free", "wall"], "y": "wall"}, "output": BOTH, "receivers": {"positions": LINE}},
        {"solver": {"scheme": "chebyshev", "order": 8}, "output": BOTH},
        {"solver": {"scheme": "verlet", "refine": 2}, "medium": {"sampling": "average"}, "boundary": "wall"},
        {"solver": {"scheme": "leapfrog", "precision": "float64"}, "output": {"dtype": "float64"}},
        {"output": {"dtype": "float16", "shape": [12, 10]}, "time": {"steps": 12}},
        {"grid": {"shape": [10, 8, 9]}, "output": BOTH},
    ],
    ids=lambda changes: json.dumps(changes)[:50],
)
def test_arrays_give_the_bits_of_their_files(gen, changes):
    config = BASE | changes
    shape, sampling = config["grid"]["shape"], changes.get("medium", {})
    arrays = {"initial": noise(3, shape), "speed": medium(3, shape), "density": medium(3, shape, 2)}
    files = {name: {"type": "file", "path": str(gen.folder / f"{name}.npy")} for name in arrays}
    for name, values in arrays.items():
        np.save(files[name]["path"], np.concatenate([values, values / 2 + 0.75]))
    from_files = {name: files[name] | {"range": [1, 2]} for name in ("speed", "density")}
    folder = gen.samples(
        config | {"samples": 3, "families": [files["initial"]], "medium": from_files | sampling}
    )

    config |= {"medium": {"speed": GIVEN, "density": GIVEN} | sampling}
    out = wavegen.Solver(config)(**arrays)
    assert same_bits(out["x"], read(folder, "input")) and same_bits(out["y"], read(folder, "target"))
    assert same_bits(out["frames"][:, :, 0], read(folder, "t0_fields/pressure"))
    if out["y"].shape[1] > 1:
        assert same_bits(np.moveaxis(out["frames"][:, :, 1:], 2, -1), read(folder, "t1_fields/velocity"))
    if "receivers" in config:
        assert same_bits(out["traces"], read(folder, "traces"))
    pairs = wavegen.Solver(config, frames=False, threads=1)(**arrays)
    assert set(pairs) == set(out) - {"frames"} and all(same_bits(pairs[key], out[key]) for key in pairs)


@pytest.mark.parametrize(
    "changes",
    [
        {"medium": {"speed": {"type": "layers", "range": [1, 2]}}},
        {"medium": {"bulk_modulus": 4, "density": {"type": "inclusions", "range": [1, 3]}}},
        {"equation": "heat"},
        {"equation": "advection"},
        {"solver": {"scheme": "exact"}},
    ],
)
def test_a_datasets_inputs_give_its_targets(changes):
    config = mixed_config(**changes)
    batch = first_batch(config, 5)
    materials = {name: batch["x"][:, -1] for name in changes.get("medium", {}) if name != "bulk_modulus"}
    assert same_bits(wavegen.Solver(config)(batch["x"][:, :1], **materials)["y"], batch["y"])


@pytest.mark.filterwarnings("ignore:.*cut")
def test_indices_draw_what_is_left_out():
    config, indices = rich_config(), [4, 0, 900]
    batch = first_batch(config, 3, indices=indices, split="test", parameters=True)
    solver = wavegen.Solver(config, split="test", parameters=True)
    drawn = solver(indices=indices)
    assert same_bits(drawn["y"], batch["y"]) and drawn["parameters"] == batch["parameters"]
    pressure, speed, density = (batch["x"][:, channel] for channel in (0, 3, 4))
    for given in ({"speed": speed}, {"initial": pressure}):
        assert same_bits(solver(indices=indices, **given)["y"], batch["y"])
    assert solver(speed=speed, indices=indices)["parameters"][0]["medium"]["speed"] == "given"
    for uniform in (density, density[:, 0, 0]):  # rounded to float32, where the draw was not
        assert distance(solver(pressure, speed=speed, density=uniform)["y"], batch["y"]) < 1e-6
    assert distance(solver(speed=speed[::-1], indices=indices)["y"], batch["y"]) > 0.05


def test_a_uniform_density_decides_the_speed():
    def solve(configured, **given):
        medium = {"bulk_modulus": 4, "density": configured}
        config = BASE | {"medium": medium, "time": {"steps": 12, "dt": 0.01}}
        return wavegen.Solver(config)(noise(1), **given)["y"]

    assert same_bits(solve({"uniform": [1, 3]}, density=[2]), solve(2))


@pytest.mark.filterwarnings("ignore:.*cells a wavelength")
def test_shots_and_emitters_in_a_given_medium(gen):
    speed = medium(2)
    np.save(gen.folder / "speed.npy", speed)
    file = {"speed": {"type": "file", "path": str(gen.folder / "speed.npy"), "range": [1, 2]}}
    config = BASE | {"boundary": "wall", "time": {"steps": 40}, "receivers": {"positions": LINE}}
    shots = {"shots": {"positions": [[0.3, 0.3], [0.6, 0.5]], "wavelet": RICKER}}
    emitter = {"families": [{"type": "emitter", "position": [0.3, 0.3], "wavelet": RICKER}]}
    for sources in (emitter, shots):
        solver = wavegen.Solver(config | sources)
        out, want = solver(speed=speed), first_batch(config | sources | {"samples": 2, "medium": file}, 2)
        assert same_bits(out["y"], want["y"]) and same_bits(out["traces"], want.get("traces", want["y"]))
    assert out["traces"].shape == (2, 2, 41, 5) and "frames" not in out
    assert solver.trace_times.shape == (41,) and solver.shot_positions.tolist() == shots["shots"]["positions"]
    with pytest.raises(wavegen.ConfigError, match="shots start from rest"):
        solver(noise(2), speed=speed)


def test_the_documented_example():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/solver.md").read_text(), re.DOTALL)[1], names)
    assert same_bits(names["later"]["frames"][:, 0], names["out"]["y"])


SIDES = {"x": ["wall", "free"], "y": ["free", "wall"]}
SMOOTH = {"speed": {"type": "random_field", "range": [1, 1.5], "cutoff": 3}}


@pytest.mark.parametrize(
    ("changes", "bound"),
    [
        ({}, 1e-5),
        ({"boundary": SIDES}, 1e-5),
        ({"boundary": SIDES, "solver": {"scheme": "verlet"}}, 1e-5),
        ({"medium": SMOOTH}, 1e-3),
        # Above order 2, the velocity's differences match the pressure's stencil only to the scheme's order.
        ({"boundary": SIDES, "solver": {"order": 4, "scheme": "leapfrog"}}, 1e-4),
        ({"solver": {"refine": 3, "order": 4, "scheme": "chebyshev"}}, 1e-4),
        ({"boundary": SIDES, "solver": {"order": 8, "scheme": "chebyshev"}}, 1e-5),
        ({"boundary": SIDES, "solver": {"scheme": "verlet", "refine": 2}}, 1e-5),
        ({"boundary": "wall", "solver": {"engine": "spectral"}}, 1e-5),
        ({"solver": {"scheme": "exact"}}, 1e-5),
        ({"medium": SMOOTH | {"density": 1000}, "solver": {"scheme": "verlet"}}, 1e-4),
        ({"medium": {"speed": {"type": "layers", "range": [1, 2]}}}, 1e-2),
    ],
)
def test_a_run_restarts_from_a_stored_frame(changes, bound):
    point = {"type": "point", "width": 0.1, "position": [0.5, 0.45]}
    config = small_config(
        grid={"shape": [48, 44]}, time={"steps": 24}, families=[point], output=BOTH, **changes
    )
    whole = wavegen.Solver(config | {"time": {"steps": 48, "frames": 3}})(indices=[0, 1])
    middle, speed = whole["frames"][:, 1], {"speed": whole["x"][:, -1]} if "medium" in changes else {}
    solver = wavegen.Solver(config)
    out = solver(middle[:, 0], velocity=middle[:, 1:], **speed)
    errors = [distance(out["y"][:, part], whole["y"][:, part]) for part in (slice(1), slice(1, 3))]
    assert errors[0] < bound and errors[1] < bound
    assert same_bits(out["frames"][:, 0], middle)
    as_in_a_shard = np.moveaxis(middle[:, 1:], 1, -1).copy()
    assert same_bits(solver(middle[:, 0], velocity=as_in_a_shard, **speed)["y"], out["y"])
    assert distance(solver(middle[:, 0], **speed)["y"], whole["y"]) > 0.3


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_given_velocity_sends_a_plane_wave_one_way(axis):
    """p = f(x - ct) has v = p / (rho c)."""
    config = {
        "grid": {"shape": [16, 16, 16]},
        "medium": {"speed": 2, "density": 3},
        "solver": {"scheme": "chebyshev", "order": 8},
        "time": {"end": 0.1},
    }
    x = np.indices((1, 16, 16, 16))[1 + axis] / 16
    velocity = np.zeros((1, 3, 16, 16, 16))
    velocity[:, axis] = np.sin(2 * np.pi * x) / 6
    solver = wavegen.Solver(config)
    assert (
        distance(solver(np.sin(2 * np.pi * x), velocity=velocity)["y"][0], np.sin(2 * np.pi * (x - 0.2)))
        < 1e-5
    )
    standing = (np.sin(2 * np.pi * (x - 0.2)) - np.sin(2 * np.pi * (x + 0.2))) / 2
    assert distance(solver(velocity=velocity)["y"][0], standing) < 1e-5


@pytest.mark.parametrize("cell", [(0, 0, 5), (1, 23, 5), (1, 5, 0), (0, 5, 19)])
def test_a_restart_is_refused_while_a_wave_crosses_an_open_side(cell):
    def solve(boundary, edge):
        velocity = np.zeros((3, 2, *SHAPE))
        velocity[:, 0, 12, 10], velocity[(2, *cell)] = 1e-9, -edge * 1e-9
        wavegen.Solver(BASE | {"boundary": boundary})(1e-9 * noise(3), velocity=velocity, speed=1)

    with pytest.raises(wavegen.ConfigError, match="sample 2 has a wave that is crossing an open side"):
        solve("open", 0.02)
    solve("open", 0.005)
    solve({"xy"[a]: ["wall", "open"] if cell[1 + a] == 0 else ["open", "wall"] for a in range(2)}, 1)


def test_a_moving_wave_leaves_through_an_open_side():
    config = {"grid": {"shape": [64, 8]}, "boundary": {"x": "open", "y": "periodic"}, "time": {"end": 0.25}}
    x = (np.indices((1, 64, 8))[1] + 0.5) / 64
    pulse = np.exp(-(((x - 0.7) / 0.08) ** 2))
    out = wavegen.Solver(config)(pulse, velocity=np.stack([pulse, 0 * pulse], axis=1))
    assert distance(out["y"][0], np.exp(-(((x - 0.95) / 0.08) ** 2))) < 0.02


def test_any_batch_size_and_any_threads_give_the_same_bits():
    pressure, speed = noise(150), medium(150)
    solver = wavegen.Solver(BASE, threads=3)
    whole = wavegen.Solver(BASE, threads=1)(pressure, speed=speed)
    parts = [
        solver(pressure[a:b], speed=speed[a:b]) for a, b in ((0, 1), (1, 1), (1, 9), (9, 148), (148, 150))
    ]
    solver.close()
    assert all(same_bits(joined(parts, key), whole[key]) for key in whole)
    with pytest.raises(wavegen.ConfigError, match="closed"):
        solver(pressure, speed=speed)


def test_threads_share_a_lone_large_sample():
    config, pressure = (
        {"grid": {"shape": [200, 200]}, "time": {"steps": 4}, "solver": BASE["solver"]},
        noise(1, (200, 200)),
    )
    assert same_bits(*(wavegen.Solver(config, threads=threads)(pressure)["y"] for threads in (1, 2)))


def test_memory_is_reused_only_once_its_results_are_gone():
    solver, speed = wavegen.Solver(BASE), medium(1)[0]
    held = solver(noise(4), speed=speed)["frames"][1]
    copy = held.copy()
    addresses = {solver(noise(4, seed=seed), speed=speed)["y"].ctypes.data for seed in range(1, 20)}
    assert len(addresses) == 1 and same_bits(held, copy)


def test_every_layout_and_type_is_read_as_its_values():
    solver, speed = wavegen.Solver(BASE), medium(1)
    whole = np.round(noise(3, low=-99, high=99))
    want = solver(whole, speed=np.repeat(speed, 3, axis=0))["y"]
    spaced = np.zeros((3, 24, 60), np.float32)
    spaced[..., 1::3] = whole
    record = np.zeros(whole.shape, [("flag", "u1"), ("value", "f4")])
    record["value"] = whole
    forms = [whole.astype(dtype) for dtype in ("f2", "f8", ">f4", "i2", "g")]
    forms += [np.asfortranarray(whole), spaced[..., 1::3], np.flip(np.flip(whole).copy()), record["value"]]
    forms += [whole[:, None], whole.tolist(), Exported(spaced[..., 1::3]), Exported(whole.astype("i4"))]
    for form in forms:
        assert same_bits(solver(form, speed=speed[0])["y"], want)
    assert same_bits(solver(whole, speed=np.broadcast_to(speed, whole.shape))["y"], want)
    halves = np.array([6e-8, -3e-5, 65504, 0.333], np.float16).repeat(120).reshape(1, *SHAPE)
    assert same_bits(solver(halves, speed=1.5)["x"][:, 0], halves.astype(np.float32))


@pytest.mark.heavy
def test_torch_and_jax_arrays():
    import jax.numpy as jnp
    import torch

    solver, whole = wavegen.Solver(BASE), np.round(noise(3, low=-99, high=99))
    want, tensor = solver(whole, speed=C[:3])["y"], torch.from_numpy(whole)
    forms = [tensor, tensor.bfloat16(), tensor.half(), tensor.long(), tensor.mT.contiguous().mT]
    forms += [torch.stack([0 * tensor, tensor], 1)[:, 1], torch.complex(tensor, -tensor).conj().imag]
    forms += [
        jnp.asarray(whole),
        jnp.asarray(whole, jnp.bfloat16),
        np.asarray(jnp.asarray(whole, jnp.bfloat16)),
    ]
    for form in forms:
        assert same_bits(solver(form, speed=torch.from_numpy(C[:3]))["y"], want)
    tracked = solver(tensor.clone().requires_grad_(), speed=C[:3])["y"]
    assert tracked.requires_grad and same_bits(tracked.detach().numpy(), want)


@pytest.mark.heavy
def test_jax_arrays_on_several_devices():
    code = f"""
        import jax, numpy as np, wavegen
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        mesh, solver = Mesh(np.array(jax.devices("cpu")), ("data",)), wavegen.Solver({BASE!r})
        assert mesh.size == 2
        initial, speed = 1 + np.random.default_rng(0).random((2, 4, 24, 20), np.float32)
        want = solver(initial, speed=speed)["y"]
        for axes in (["data"], [None, "data"], []):
            put = lambda array: jax.device_put(array, NamedSharding(mesh, PartitionSpec(*axes)))
            assert np.array_equal(solver(put(initial), speed=put(speed))["y"], want)
    """
    run_python(textwrap.dedent(code), XLA_FLAGS="--xla_force_host_platform_device_count=2")


@pytest.mark.parametrize("in_jax", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_one_medium_alone_is_a_batch_of_one(in_jax):
    solver = wavegen.Solver(survey(medium={"speed": GIVEN}))
    speed = np.random.default_rng(0).uniform(1, 2, solver.shape).astype(np.float32)
    want = solver(speed=speed[None])["y"]
    assert want.any() and same_bits(solver(speed=speed)["y"], want)
    if in_jax:
        jax = pytest.importorskip("jax")
        got = jax.vmap(lambda c: wavegen.jax.solve(solver, speed=c)["y"])(np.stack([speed[::-1], speed]))
        assert same_bits(np.asarray(got[1]), want)
        with pytest.raises(wavegen.ConfigError, match=r"call wavegen\.jax\.solve"):
            jax.grad(lambda c: solver(speed=c)["y"].sum())(speed)
