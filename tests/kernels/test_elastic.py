"""Elastic waves against exact solutions, acoustics and Deepwave. Lengths count cells."""

import json

import numpy as np
import pytest
import wavegen
from support import distance, read, solids
from support.emulation import Run
from support.surveys import ricker, ricker_at, solved, traces, with_emitters

ROCK, WATER = (1.8, 1.0, 2.0), (1.2, 0.0, 1.0)
PERIOD, TIMES = 16, np.arange(101) / 2
TOP = {"x": ["free", "open"]}


def medium(*values):
    return dict(zip(("speed", "shear_speed", "density"), values, strict=True))


def halves(first, second, cut):
    half = {"type": "halves", "axis": "x", "cut": cut}
    return medium(*(half | {"first": a, "second": b} for a, b in zip(first, second, strict=True)))


def survey(shot, receivers, force=None, record="velocity", shape=(24, 20), **changes):
    shots = {"positions": [shot], "wavelet": ricker(PERIOD)} | ({"force": force} if force else {})
    return {
        "samples": 1,
        "equation": "elastic",
        "grid": {"shape": shape, "spacing": 1},
        "medium": medium(*ROCK),
        "time": {"end": TIMES[-1]},
        "shots": shots,
        "receivers": {"positions": receivers, "dt": 0.5, "record": record},
    } | changes


def start(**changes):
    return {
        "samples": 2,
        "equation": "elastic",
        "grid": {"shape": [24, 20], "spacing": 1},
        "medium": medium(*ROCK),
        "time": {"end": 9},
        "families": [{"type": "point", "width": 3, "direction": [1, {"uniform": [-1, 1]}]}],
    } | changes


def expected(response, rate=True, times=TIMES):
    return solids.in_time(response, times, PERIOD, rate)


@pytest.mark.parametrize("force", [[0.6, -1.0], None], ids=["force", "explosion"])
@pytest.mark.parametrize(
    "record", ["velocity", *(pytest.param(r, marks=pytest.mark.heavy) for r in ("displacement", "pressure"))]
)
def test_a_line_source(force, record):
    source, receivers = [9.3, 7.85], [[20.1, 15.7], [9.5, 18.5], [0, 19.9]]
    want = solids.endless(ROCK, np.subtract(receivers, source), force, record == "pressure")
    got = traces(survey(source, receivers, force, record))[0, 0]
    assert distance(got, expected(want, record == "velocity")) < 1e-3


@pytest.mark.parametrize("force", [[0.6, -1.0], None], ids=["force", "explosion"])
def test_receivers_beside_a_source_need_no_finer_mesh(gen, force):
    """In rock, with oblong cells of 5 m by 4 m, and an axis whose mesh runs backward."""
    source, offsets = np.array([6.3, 7.85]), np.array([[0.4, 0.5], [-1.1, 0.2], [0, 1.7], [2.5, -2]])
    config = survey((5 * source).tolist(), (5 * (source + offsets)).tolist(), force)
    config |= {"grid": {"shape": [16, 20], "spacing": [5, 4]}, "medium": medium(9000, 5000, 2000)}
    config |= {"boundary": {"x": ["wall", "open"]}, "time": {"end": 0.05}, "solver": {"tolerance": 0.003}}
    config["shots"]["wavelet"], config["receivers"]["dt"] = ricker(PERIOD / 1000), 5e-4
    image = source * [-1, 1]
    rock, ends = (9000, 5000, 2000), 5 * (source + offsets)
    want = sum(
        solids.in_time(solids.endless(rock, ends - 5 * at, f), TIMES / 1000, PERIOD / 1000, True)
        for at, f in [(source, force), (image, force and [-force[0], force[1]])]
    )
    with wavegen.Stream(config, 1, threads=1) as stream:
        assert distance(next(iter(stream))["y"][0, 0], want) < 3e-3
        assert max(json.loads(stream._source["plan"])["plan"]["cells"]) < 32


@pytest.mark.heavy
@pytest.mark.parametrize("force", [[0.6, -1.0, 0.3], None], ids=["force", "explosion"])
def test_stokes_solution(force):
    source, receivers = [4.3, 3.85, 5.5], [[9.1, 7.7, 2.2], [4.5, 9.5, 5.5], [5.0, 3.0, 6.0]]
    config = survey(source, receivers, force, shape=(10, 10, 10), solver={"tolerance": 0.01})
    want = expected(solids.endless(ROCK, np.subtract(receivers, source), force))
    assert distance(traces(config)[0, 0], want) < 0.01


@pytest.mark.parametrize(
    ("axis", "is_high"), [(0, False), pytest.param(1, True, marks=pytest.mark.heavy)], ids=["top", "right"]
)
def test_lambs_problem(axis, is_high):
    order, sign = slice(None, None, 1 - 2 * axis), -1 if is_high else 1
    place = lambda depth, offset: [is_high * 12 + sign * depth, offset][order]  # noqa: E731
    sides = {"xy"[axis]: ["free", "open"][::sign]}
    config = survey(place(3.3, 3), [place(0, 13), place(0, 23)], [sign, 0.5][order], boundary=sides)
    config["grid"]["shape"] = [12, 24][order]
    got = traces(config)[0, 0][..., order] * [sign, 1]
    assert distance(got, expected(solids.lamb(ROCK, 3.3, [1, 0.5], [10, 20], 150))) < 0.01


@pytest.mark.heavy
@pytest.mark.parametrize(("depth", "tolerance"), [(3, 0.01), (0, 0.03)])
def test_an_explosion_in_water_over_rock(depth, tolerance):
    """A receiver on the seabed moves with the rock."""
    receivers = [[8 + depth, 10], [8 + depth, 21]]
    config = survey([5.5, 3], receivers, shape=(16, 24), medium=halves(WATER, ROCK, 0.5))
    want = expected(solids.seabed(WATER, ROCK, 2.5, depth, [7, 18], 150))
    assert distance(traces(config | {"solver": {"tolerance": tolerance}})[0, 0], want) < tolerance


def test_an_element_wraps_round_a_periodic_axis():
    def heard(along):
        config = survey([9.3, along], [[15, along + 4]], [1, 0.5], boundary={"y": "periodic"})
        config["shots"]["element"] = {"width": 4, "normal": [1, 0]}
        return traces(config | {"time": {"end": 40}, "solver": {"tolerance": 0.05, "refine": 1}})

    assert distance(heard(0.5), heard(10.5)) < 0.01


def test_a_fluid_gives_the_pressure_of_acoustics():
    """An explosion's pressure is that of an acoustic source with its wavelet's curvature over K."""
    config = survey([9.3, 7.85], [[20.1, 15.7], [2, 18.5]], None, "pressure", medium=medium(*WATER))
    config |= {"boundary": {"x": ["free", "wall"], "y": "periodic"}, "time": {"end": 40}}
    config["receivers"]["dt"] = 0.1
    got = traces(config)[0, 0].astype(float).cumsum(0).cumsum(0) * (0.1 * WATER[0]) ** 2
    del config["equation"], config["medium"]["shear_speed"], config["receivers"]["record"]
    assert distance(got[:-1], traces(config)[0, 0, 1:]) < 0.01


@pytest.mark.parametrize("shape", [(17, 16), pytest.param((16, 16, 8), marks=pytest.mark.heavy)], ids=str)
def test_exchanging_a_force_and_a_receiver_changes_nothing(shape):
    """On free sides and by a wall, with a fluid that reaches both."""
    dims = len(shape)
    one, other, force = [9.3, 0, 7.2][:dims], [15.6, 16, 0.4][:dims], [1, 0.5, -1][:dims]
    sides = {"x": ["free", "wall"], "y": "free"} | ({"z": "wall"} if dims == 3 else {})
    config = survey(one, [one, other], force, shape=shape, boundary=sides, medium=halves(WATER, ROCK, 0.3))
    config["shots"] |= {"positions": [one, other]}
    config["receivers"]["positions"] = [[other], [one]]
    there, back = traces(config | {"solver": {"tolerance": 1}, "time": {"end": 40}})[0] @ force
    assert distance(there, back) < 1e-4


@pytest.mark.heavy
@pytest.mark.endurance
@pytest.mark.parametrize(
    ("sides", "materials"),
    [
        ({"x": "free"}, medium(*ROCK)),
        (TOP, halves(ROCK, (6, 3.7, 2), 0.3)),
        (TOP, halves(WATER, (4, 2.2, 2.5), 0.3)),
    ],
    ids=["plate", "soft layer", "water"],
)
def test_guided_waves_do_not_grow(sides, materials):
    config = survey([5.3, 7], [[2, 12], [9, 3]], [1, 0.5], shape=(16, 16), boundary=sides, medium=materials)
    got = traces(config | {"time": {"end": 600}, "solver": {"tolerance": 1}})[0, 0]
    peaks = np.abs(got[1:]).reshape(4, -1).max(axis=1)
    assert peaks[3] <= peaks[1] < 0.3 * peaks[0]


def evolved(first, time):
    """The displacement and the velocity in periodic rock, by Fourier's method."""
    k = np.stack(np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in first.shape[1:]), indexing="ij"))
    size, waves = np.sqrt((k**2).sum(0)), np.fft.fft2(first)
    fast = k * (k * waves).sum(0) / np.where(size > 0, size**2, 1)
    parts = [(fast, ROCK[0] * size), (waves - fast, ROCK[1] * size)]
    displacement = sum(part * np.cos(omega * time) for part, omega in parts)
    velocity = sum(-part * omega * np.sin(omega * time) for part, omega in parts)
    return np.fft.ifft2(np.concatenate([displacement, velocity])).real


def test_a_start_and_its_velocity():
    config = start(output={"fields": ["displacement", "velocity"]})
    batch = solved(config)
    for x, y in zip(batch["x"], batch["y"], strict=True):
        assert not x[2:].any() and np.abs(x[1]).max() > 0
        want = evolved(x[:2], 9)
        assert distance(y[:2], want[:2]) < 1e-3 and distance(y[2:], want[2:]) < 1e-3
    with wavegen.Solver(config, threads=1) as solver:
        assert distance(solver(initial=batch["x"][:, :2])["y"], batch["y"]) < 1e-3
        with pytest.raises(wavegen.ConfigError, match="takes no velocity"):
            solver(initial=batch["x"][:, :2], velocity=batch["x"][:, 2:])


def test_an_emitters_frames_hold_what_receivers_record():
    """A force and an explosion sound together, between an open and a free side."""
    config = with_emitters(survey([9.3, 7.85], [[23.5, 15.5], [3.5, 2.5]], boundary={"x": ["open", "free"]}))
    force = config["families"][0] | {"position": [15, 12], "force": [1, -2]}
    config["families"] = [{"type": "mixture", "parts": [config["families"][0], force]}]
    config |= {"time": {"end": 40}, "output": {"fields": ["displacement", "velocity"]}}
    batch = solved(config | {"solver": {"tolerance": 0.05}})
    assert distance(batch["y"][0, 2:, [23, 3], [15, 2]], batch["traces"][0, 0, -1]) < 1e-3


@pytest.mark.parametrize("force", [[0.6, -1.0], None], ids=["force", "explosion"])
def test_frames_beside_a_sounding_emitter_need_no_finer_mesh(force):
    source = [9.1, 7.85]
    config = survey(source, [], boundary="open", solver={"tolerance": 0.003})
    config = with_emitters(config, **{"force": force} if force else {})
    del config["receivers"]
    config |= {"time": {"end": 22}, "output": {"fields": ["displacement", "velocity"]}}
    cells = np.indices((24, 20)).reshape(2, -1).T + 0.5
    response = solids.endless(ROCK, cells - source, force)
    with wavegen.Stream(config, 1, threads=1) as stream:
        got = next(iter(stream))["y"][0].reshape(2, 2, -1)
        assert max(json.loads(stream._source["plan"])["plan"]["cells"]) < 40
    for field, values in enumerate(got):
        assert distance(values.T, expected(response, field == 1)[44]) < 3e-3


def test_a_solver_refuses_arrays_that_no_solid_has():
    given = {"type": "given", "range": [1, 1.7]}
    config = survey([9.3, 7.85], [[20, 15]], [1, 0], solver={"tolerance": 1})
    config["medium"] |= {"speed": given | {"range": [1.8, 3]}, "shear_speed": given}
    speed = np.full((1, 24, 20), 1.8)
    with wavegen.Solver(config, threads=1) as solver:
        assert np.abs(solver(speed=speed, shear_speed=0.86 * speed)["y"]).max() > 0
        with pytest.raises(wavegen.Error, match="bulk modulus that is not positive"):
            solver(speed=speed, shear_speed=0.87 * speed)
        with pytest.raises(wavegen.ConfigError, match=r"shear_speed is -1\.8"):
            solver(speed=speed, shear_speed=-speed)


def test_a_dataset_of_vector_traces(gen):
    config = survey([9.3, 7.85], [[20, 15], [3, 4], [0, 9]], [1, {"uniform": [1, 2]}], samples=2)
    folder = gen.dataset(config | {"solver": {"tolerance": 0.05}})
    gen.run("verify", folder, "--resolve", 2)
    stored, dataset = read(folder, "traces"), wavegen.Dataset(folder, "train")
    assert stored.shape == (2, 1, 101, 3, 2) and np.array_equal(dataset[1]["y"], stored[1])
    force = dataset[1]["sources"][0, -2:]
    want = solids.endless(ROCK, np.subtract(config["receivers"]["positions"], [9.3, 7.85]), force)
    assert distance(stored[1, 0], expected(want)) < 0.05
    assert "Force f" in (folder / "README.md").read_text()


@pytest.mark.heavy
@pytest.mark.parametrize("dims", [2, 3])
def test_the_emulated_gpu_gives_the_same_bits(emulated, dims):
    changes = {"medium": halves(WATER, ROCK, 0.25), "solver": {"tolerance": 1}, "samples": 1}
    if dims == 2:
        changes |= {"shape": (16, 16), "boundary": TOP, "time": {"end": 12}}
        config = survey([9.3, 7.85], [[10, 8.5], [0, 9]], [1, 0.5], **changes)
        config["shots"] |= {"positions": [[9.3, 7.85], [12, 15]], "wavelet": ricker(8)}
    else:
        changes |= {"boundary": {"x": "wall", "y": ["open", "wall"]}, "time": {"end": 0.5}}
        config = start(grid={"shape": [8, 8, 8], "spacing": 1}, **changes)
        config["families"][0]["direction"] = [1, 2, -1]
    assert Run(emulated, config, "cuda").files == Run(emulated, config, "cpu").files


@pytest.mark.heavy
@pytest.mark.endurance
def test_deepwave_agrees_in_a_smooth_medium():
    """Deepwave's velocities lie half a cell along their own axes, and half a step early."""
    deepwave, torch = pytest.importorskip("deepwave"), pytest.importorskip("torch")

    def materials(cells):
        x, y = np.meshgrid(*2 * [(np.arange(cells) + (0.5 * cells / 24) % 1) * 24 / cells], indexing="ij")
        bump = np.exp(-((x - 13) ** 2 + (y - 12) ** 2) / 16)
        return 1.8 + 0.6 * bump, 1 + 0.2 * bump, 2 - 0.5 * bump

    given = ({"type": "given", "range": ends, "smooth": True} for ends in ([1.8, 2.4], [1, 1.2], [1.5, 2]))
    config = survey([5.25, 6], [[19.25, 20], [19, 20.25]], [1, 0], shape=(24, 24), medium=medium(*given))
    with wavegen.Solver(config | {"solver": {"tolerance": 0.003}}, threads=1) as solver:
        got = solver(**medium(*(values[None] for values in materials(24))))["y"][0, 0]
    wavelet = torch.tensor(ricker_at(np.arange(1010) / 20, PERIOD) * 4)[None, None]
    result = deepwave.elastic(
        *deepwave.vpvsrho_to_lambmubuoyancy(*map(torch.tensor, materials(48))),
        0.5,
        0.05,
        sources={"y": (wavelet, torch.tensor([[[10, 12]]]))},
        receivers={axis: torch.tensor([[[38, 40]]]) for axis in "yx"},
        pml_freq=1 / PERIOD,
    )
    for component, heard in enumerate(result[-2:]):
        want = (heard[0, 0, :-1] + heard[0, 0, 1:])[::10].numpy() / 2
        assert distance(got[:, component, component], want) < 0.01


@pytest.mark.parametrize("refine", [2, pytest.param(4, marks=pytest.mark.heavy)])
def test_frames_keep_the_slip_between_water_and_rock(gen, refine):
    """Water that is shifted along the floor stays so, and the rock's shear wave meets a free side there."""
    front = {"type": "front", "angle": 0, "position": [12, 4], "width": 4, "direction": [0, 1]}
    config = start(samples=1, boundary={"x": "wall"}, medium=halves(WATER, ROCK, 0.5), families=[front])
    config |= {"grid": {"shape": [24, 8], "spacing": 1}, "time": {"end": 3}, "solver": {"refine": refine}}
    folder = gen.dataset(config)
    assert json.loads((folder / "plan.json").read_text())["plan"]["cells"][0] == 24 * refine
    first, last = read(folder, "t1_fields/displacement")[0, :, :, 0, 1]
    mirrored = np.pad(first[12:], 3, "symmetric")
    assert distance(last, np.r_[first[:12], (mirrored[6:] + mirrored[:-6]) / 2]) < 0.01
