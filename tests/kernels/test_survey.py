"""Emitters and receivers against theory, the oracle and Deepwave."""

import numpy as np
import oracle
import pytest
from support import distance
from support.solutions import VERLET, slow
from support.surveys import ricker, ricker_at, solved, survey, traces, with_emitters

ACCURATE = {"scheme": "chebyshev", "order": 8}
DOUBLE = {"dtype": "float64"}
ROUGH = {"speed": {"type": "inclusions", "range": [1, 2]}, "density": {"type": "layers", "range": [1, 8]}}


def green(times, source, receiver, period=16, speed=1.0):
    """The pressure that a Ricker wavelet makes in an endless medium of density 1."""
    delay = np.linalg.norm(np.subtract(source, receiver)) / speed
    if len(source) == 3:
        return ricker_at(times - delay, period) / (4 * np.pi * delay * speed)
    s = np.arange(0.005, 6, 0.01)
    return ricker_at(times[:, None] - delay * np.cosh(s), period).sum(1) * 0.01 / (2 * np.pi)


@pytest.mark.parametrize(
    "solver",
    [{}, ACCURATE, VERLET | {"order": 6}, *(VERLET | {"order": 4, "refine": r} for r in (2, 3))],
    ids=str,
)
def test_greens_function_in_2d(solver):
    """In water, with cells of 2 mm."""
    source, receivers = [11.3, 9.85], np.array([[20.1, 14.7], [11.5, 2.5], [0, 19.93], [14.02, 11]])
    h, speed, density = 2e-3, 1500, 1000
    config = survey([np.multiply(h, source).tolist()], (h * receivers).tolist(), ricker(16 * h / speed), 2)
    config |= {"grid": {"shape": [24, 20], "spacing": h}, "boundary": "open", "solver": solver}
    config |= {
        "medium": {"speed": speed, "density": density},
        "time": {"dt": 0.125 * h / speed, "steps": 480},
    }
    config["shots"]["amplitude"] = -3
    got = traces(config)[0, 0]
    for r, receiver in enumerate(receivers):
        assert distance(got[:, r], -3 * density * green(np.arange(241) / 4, source, receiver)) < 5e-3


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.heavy
def test_greens_function_in_3d(precision):
    """It ends before a periodic image is heard."""
    source, receivers = [20.6, 21.7, 19.1], [[28.2, 25.1, 14.7], [20, 22, 30]]
    config = survey(
        [source], receivers, ricker(8), boundary="periodic", solver=ACCURATE | {"precision": precision}
    )
    config |= {"grid": {"shape": [40, 40, 40], "spacing": 2}, "medium": {"speed": 3, "density": 0.5}}
    got = traces(config | {"time": {"dt": 0.25, "steps": 96}})[0, 0]
    for r, receiver in enumerate(receivers):
        assert distance(got[:, r], 0.5 * green(np.arange(97) / 4, source, receiver, 8, 3)) < 5e-3


@pytest.mark.parametrize(("side", "sign"), [("free", -1), ("wall", 1)])
@pytest.mark.parametrize("is_high", [False, True])
@pytest.mark.parametrize("solver", [{}, ACCURATE, VERLET | {"refine": 6}], ids=str)
def test_a_side_adds_the_sources_ghost(side, sign, is_high, solver):
    source, receivers = [1.3, 4.2], [[0.4, 9.7], [6.5, 7.1]]
    places = [[12 - x if is_high else x, y] for x, y in (source, *receivers)]
    config = survey(places[:1], places[1:], ricker(16), solver=solver, grid={"shape": [12, 12], "spacing": 1})
    config["boundary"] = {"x": ["open", side] if is_high else [side, "open"], "y": "open"}
    got, times = traces(config | {"time": {"dt": 0.5, "steps": 100}})[0, 0], np.arange(101) / 2
    for r, receiver in enumerate(receivers):
        want = green(times, source, receiver) + sign * green(times, [-1.3, 4.2], receiver)
        assert distance(got[:, r], want) < 5e-3


def test_points_wrap_round_periodic_axes():
    source, receivers = [23.6, 0.3], [[5.2, 19.5], [24, 10], [0, 10]]
    config = survey([source], receivers, ricker(16), boundary="periodic", solver=ACCURATE)
    got, times = traces(config | {"time": {"dt": 0.5, "steps": 100}})[0, 0], np.arange(101) / 2
    images = [np.add(source, [24 * i, 20 * j]) for i in range(-3, 3) for j in range(-3, 4)]
    for r, receiver in enumerate(receivers):
        assert distance(got[:, r], sum(green(times, image, receiver) for image in images)) < 5e-3


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("dims", "solver"),
    [(2, VERLET), (2, VERLET | {"order": 4, "refine": 2}), (2, ACCURATE), (3, VERLET)],
    ids=str,
)
def test_exchanging_a_shot_and_a_receiver_leaves_the_trace(solver, dims):
    places = [place[:dims] for place in ([0.3, 1.2, 4.4], [7.5, 6.5, 1], [11.8, 9.1, 7.7])]
    config = survey(places, places, ricker(6), medium=ROUGH, output=DOUBLE, time={"dt": 0.1, "steps": 150})
    config |= {
        "grid": {"shape": [12, 10, 8][:dims], "spacing": 1},
        "boundary": {"x": ["free", "wall"]} | dict.fromkeys("yz"[: dims - 1], "periodic"),
    }
    got = traces(config | {"solver": solver | {"precision": "float64"}})[0]
    for a, b in ((0, 1), (0, 2), (1, 2)):
        assert distance(got[a, :, b], got[b, :, a]) < 1e-10


@pytest.mark.parametrize("scheme", ["verlet", "leapfrog"])
@pytest.mark.parametrize("dims", [2, 3])
def test_a_value_of_the_wavelet_first_shows_a_step_later(tmp_path, scheme, dims):
    np.save(tmp_path / "spike.npy", [0, 0, 0, 1.0, 0])
    centre, wavelet = [9, 7, 5][:dims], {"type": "file", "path": str(tmp_path / "spike.npy"), "dt": 0.1}
    config = survey([centre], [centre], wavelet, solver={"scheme": scheme}, medium={"speed": 3, "density": 5})
    config |= {"grid": {"shape": [8] * dims, "spacing": 2}, "time": {"dt": 0.1, "steps": 6}}
    got = traces(config)[0, 0, :, 0]
    assert not got[:4].any() and got[4] == pytest.approx(0.1**2 * 5 * 3**2 / 2**dims, rel=1e-6)


@pytest.mark.parametrize("solver", [VERLET, VERLET | {"refine": 2}, ACCURATE], ids=str)
def test_a_wavelet_from_a_file_is_interpolated(tmp_path, solver):
    np.save(tmp_path / "w.npy", ricker_at(np.arange(60) * 0.7, 12)[None])
    got = traces(survey(wavelet={"type": "file", "path": str(tmp_path / "w.npy"), "dt": 0.7}, solver=solver))
    assert distance(got, traces(survey(solver=solver))) < 1e-4


@pytest.mark.parametrize("solver", [VERLET, VERLET | {"refine": 2}, ACCURATE], ids=str)
def test_every_keeps_some_rows(solver):
    assert np.array_equal(traces(survey(every=7, solver=solver)), traces(survey(solver=solver))[:, :, ::7])


@pytest.mark.parametrize("solver", [VERLET, VERLET | {"refine": 3}, ACCURATE], ids=str)
def test_an_emitter_sounds_as_a_shot_and_its_frames_agree_with_its_traces(solver):
    config = survey(solver=solver)
    batch = solved(with_emitters(config))
    # The two plans of chebyshev may sum different steps.
    assert distance(batch["traces"][0, 0], traces(config)[0, 0]) <= 2e-5 * (solver == ACCURATE)
    assert not batch["x"].any()
    assert batch["y"][0, 0, 20, 15] == pytest.approx(batch["traces"][0, 0, -1, 1], rel=1e-4)


@pytest.mark.parametrize("seed", [0, 1, 3, 5, 6, *slow(2, 4, 7, 8, 9, 10, 11)])
def test_random_surveys_pass_the_oracle(gen, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(8, 16, 2).tolist() if seed % 4 else [8, 9, 10]
    sides = ["periodic", "wall", "free", ["wall", "free"], ["free", "wall"]][: 5 if seed % 4 else 2]
    anywhere = [{"uniform": [0, n]} for n in shape]
    wavelet = {"frequency": {"uniform": [0.2, 0.3]}}
    wavelet |= (
        {"type": "burst", "cycles": {"uniform": [2, 3]}, "delay": 1} if seed % 3 == 1 else {"type": "ricker"}
    )
    receivers = {"line": {"from": anywhere, "to": shape, "count": 35}}
    config = survey([anywhere, [1] * len(shape)], receivers, wavelet, 1 + seed % 3, medium=ROUGH)
    config |= {"grid": {"shape": shape, "spacing": 1}, "time": {"dt": 0.14, "steps": 60}}
    config["boundary"] = {axis: sides[random.integers(len(sides))] for axis in "xyz"[: len(shape)]}
    config["solver"] = {"order": int(random.choice([2, 4, 6, 8])), "refine": {3: 2, 6: 2, 9: 3}.get(seed, 1)}
    config["solver"]["scheme"] = {2: "chebyshev", 5: "leapfrog", 11: "chebyshev"}.get(seed, "verlet")
    if seed % 2:
        config = with_emitters(config, count=3, amplitude={"uniform": [-1, 1]})
        config |= {"output": {"fields": ["pressure", "velocity"]}, "time": config["time"] | {"frames": 4}}
    assert oracle.check(gen.samples(config))[0] == 1


@pytest.mark.parametrize("moves", [False, *slow(True)])
def test_chebyshev_has_no_error_in_time_over_many_frames(moves):
    """The truth is Verlet's, extrapolated to a step of zero."""
    parts = [{"type": "emitter", "count": 2, "wavelet": {"type": "burst", "frequency": 0.1, "cycles": 9}}]
    parts += [{"type": "front", "width": 4, "travel": "forward", "angle": 0, "amplitude": 0.1}] * moves
    config = with_emitters(survey(boundary="periodic", output=DOUBLE))
    config["families"] = [{"type": "mixture", "parts": parts}]

    def run(scheme, k):
        changes = {"solver": {"scheme": scheme, "order": 6, "precision": "float64"}}
        changes |= {"time": {"dt": 0.4 / k, "steps": 400 * k, "frames": 201}}
        return solved(config | changes | {"receivers": config["receivers"] | {"every": 3 * k}})

    got, coarse, fine = run("chebyshev", 1), run("verlet", 16), run("verlet", 32)
    for key in ("y", "traces"):  # the pressure alone, since Verlet's stored velocity is a mean of two faces
        assert distance(got[key][:, :1], (4 * fine[key] - coarse[key])[:, :1] / 3) < 1e-5


@pytest.mark.heavy
def test_deepwave_agrees(tmp_path):
    """Its source has the other sign, and lacks the delta's 1 / h^2."""
    import deepwave
    import torch

    x, y = np.indices((60, 50))
    speed = 2000 + 10 * x + 500 * np.exp(-((x - 35) ** 2 + (y - 20) ** 2) / 60)
    np.save(tmp_path / "speed.npy", speed)
    shots, receivers = np.array([[1, 4], [30, 40]]), np.array([[1, 15], [1, 48], [58, 25]])
    config = survey((10 * shots + 5).tolist(), (10 * receivers + 5).tolist(), ricker(0.1), boundary="open")
    config |= {"grid": {"shape": [60, 50], "spacing": 10}, "time": {"dt": 0.001, "steps": 600}}
    config |= {
        "solver": VERLET | {"order": 8},
        "medium": {"speed": {"type": "file", "path": str(tmp_path / "speed.npy")}},
    }
    theirs = deepwave.scalar(
        torch.tensor(speed, dtype=torch.float32),
        10.0,
        0.001,
        source_amplitudes=torch.tensor(ricker_at(np.arange(601) / 1000, 0.1), dtype=torch.float32).repeat(
            2, 1, 1
        ),
        source_locations=torch.tensor(shots[:, None]),
        receiver_locations=torch.tensor(receivers).repeat(2, 1, 1),
        accuracy=8,
        pml_width=40,
        pml_freq=10,
    )[-1]
    assert distance(traces(config)[0], -theirs.numpy().transpose(0, 2, 1) / 10**2) < 1e-3


# ---- Growth


@pytest.mark.parametrize("solver", [VERLET, ACCURATE], ids=str)
@pytest.mark.parametrize(
    "boundary", ["wall", pytest.param({"x": "free", "y": "open"}, marks=pytest.mark.heavy)], ids=str
)
@pytest.mark.parametrize(
    "wavelet",
    [
        # At the box's resonance.
        pytest.param({"type": "burst", "frequency": 1 / 24, "cycles": 1000}, marks=pytest.mark.heavy),
        {"type": "burst", "frequency": 0.1, "cycles": 1.5},  # it never stops flowing
        pytest.param(ricker(10, delay=1500), marks=pytest.mark.heavy),  # after a silence
    ],
    ids=["resonant", "flowing", "late"],
)
@pytest.mark.heavy
def test_what_emitters_feed_in_is_no_growth(solver, boundary, wavelet):
    config = survey(
        [[0.7, 1.2]], [[5, 5]], wavelet, 3, solver=solver, boundary=boundary, time={"steps": 4200}
    )
    config |= {"grid": {"shape": [12, 8], "spacing": 1}}
    assert np.abs(traces(config)).max() > 1e-3


@pytest.mark.heavy
@pytest.mark.parametrize("seed", [0, 3, 5, 6])  # each kind of side, wavelet and contrast
@pytest.mark.endurance
def test_waves_that_linger_after_emitters_are_no_growth(seed):
    """In rough media beside open sides, with wavelets that end at different times."""
    wavelet = {"frequency": {"loguniform": [0.01, 0.3]}, "delay": {"uniform": [100, 400]}}
    wavelet |= {"type": "burst", "cycles": {"integers": [1, 9]}} if seed % 2 else {"type": "ricker"}
    config = survey([[{"uniform": [0, 12]}, {"uniform": [0, 8]}]], [[5, 5]], wavelet, 1, seed=seed, samples=4)
    config |= {"grid": {"shape": [12, 8], "spacing": 1}, "time": {"steps": 5200}, "solver": VERLET}
    config["boundary"] = {"x": ["free", "wall", "periodic", "open"][seed // 2], "y": ["wall", "open"]}
    config["medium"] = ROUGH | {"density": {"type": "inclusions", "range": [1, 10 ** (1 + seed % 3)]}}
    assert np.abs(traces(with_emitters(config, count={"integers": [1, 3]}))).max() > 1e-4


@pytest.mark.parametrize(
    "boundary", ["open", {"x": ["wall", "open"], "y": "periodic"}], ids=["open", "reversed"]
)
def test_velocity_beside_a_sounding_emitter(boundary):
    """The plan compares other frames. v is -grad of Green's function for the wavelet's integral."""
    source, period, speed, density = np.array([30.3, 31.8]), 16, 1.5, 3
    config = with_emitters(survey([source.tolist()], wavelet=ricker(period), boundary=boundary, solver={}))
    del config["receivers"]
    config |= {"grid": {"shape": [64, 64], "spacing": 1}, "medium": {"speed": speed, "density": density}}
    config |= {"time": {"end": 36, "frames": 13}, "output": {"fields": ["pressure", "velocity"]}}
    got = solved(config, window=(1, 12))["y"].reshape(12, 3, 64, 64)[:, 1:, 24:37, 25:38]
    y = np.arange(25, 38) + (0.5 if boundary == "open" else 0)
    apart = np.stack(np.meshgrid(np.arange(24, 37) + 0.5 - source[0], y - source[1], indexing="ij"))
    r, s = np.hypot(*apart), np.arange(0.005, 7, 0.01)
    is_off = r > 0.6
    for frame in (6, 7, 9):
        heard = ricker_at(3 * frame - r[..., None] / speed * np.cosh(s), period)
        truth = apart / r * (heard * np.cosh(s)).sum(-1) * 0.01 / (2 * np.pi * speed)
        assert distance(got[frame - 1][:, is_off], truth[:, is_off]) < 3e-3


@pytest.mark.heavy
@pytest.mark.parametrize("side", ["open", "wall", "free"])
def test_velocity_beside_a_sounding_emitter_in_3d(side):
    """A closed side makes the mesh run backwards along z. With the wall, the steps are in flux form."""
    source, period, speed, density = np.array([8.3, 7.8, 1.4]), 10, 1.5, 3
    config = with_emitters(survey([source.tolist()], wavelet=ricker(period), solver={}))
    del config["receivers"]
    medium = {"speed": speed, "density": density}
    if side == "wall":
        medium["density"] = {"type": "random_field", "range": [density, density + 1e-6], "cutoff": 1}
    config |= {"grid": {"shape": [16, 16, 12], "spacing": 1}, "medium": medium}
    config |= {"boundary": {"all": "open", "z": [side, "open"]}, "time": {"end": 18, "frames": 7}}
    got = solved(config | {"output": {"fields": ["pressure", "velocity"]}}, window=(1, 6))["y"]
    got = got.reshape(6, 4, 16, 16, 12)[:, 1:]
    points = np.moveaxis(np.indices((16, 16, 12)) + 0.5, 0, -1)

    def velocity(centre, time):
        r = np.linalg.norm(points - centre, axis=-1, keepdims=True)
        late = time - r / speed - 1.5 * period
        integral = late * np.exp(-((np.pi * late / period) ** 2))
        return (
            (points - centre)
            / (4 * np.pi * r**2)
            * (integral / r + ricker_at(time - r / speed, period) / speed)
        )

    is_off, sign = np.linalg.norm(points - source, axis=-1) > 0.6, {"open": 0, "wall": 1, "free": -1}[side]
    for frame in (4, 5, 6):
        truth = velocity(source, 3 * frame) + sign * velocity(source * [1, 1, -1], 3 * frame)
        assert distance(got[frame - 1][:, is_off].T, truth[is_off]) < 1e-3
