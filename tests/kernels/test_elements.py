"""Elements, arrays and a receiver's bandwidth, against integrals of Green's functions."""

import json

import numpy as np
import pytest
import wavegen
from scipy.special import hankel1, roots_legendre
from support import DEVICE, distance, parameters, read
from support.surveys import ricker, ricker_at, solved, survey, traces

PERIOD = 8
TIMES = np.arange(81) / 2
OPEN = {"boundary": "open", "solver": {}, "time": {"dt": 0.5, "steps": 80}}
ARRAY = {"line": {"from": [3, 4.25], "to": [3, 15.5], "count": 6}}
ELEMENTS = np.linspace([3, 4.25], [3, 15.5], 6)


def segment(centre, direction, width, count=48):
    """Points and weights for the mean over an element. Two counts that differ by one share no point."""
    places, weights = roots_legendre(count)
    return np.add(centre, np.outer(places * width / 2, direction) / np.linalg.norm(direction)), weights / 2


def point(position):
    return np.array([position], float), np.ones(1)


def heard(sent, receiver, delay=0.0, gain=None):
    """The trace that a Ricker wavelet gives between two sets of weighted points, by Rayleigh's integral."""
    apart = np.linalg.norm(sent[0][:, None] - receiver[0], axis=-1).ravel()
    weights = np.outer(sent[1], receiver[1]).ravel()
    if sent[0].shape[1] == 3:
        return ricker_at(TIMES[:, None] - apart, PERIOD) @ (weights / (4 * np.pi * apart))
    # The transform of the 2D Green's function is i H0(omega r) / 4.
    frequencies = np.fft.rfftfreq(512, 0.5)[1:130]
    spectrum = np.fft.rfft(ricker_at(np.arange(512) / 2 - delay, PERIOD))[1:130]
    radii = np.geomspace(apart.min(), apart.max() * 1.001, 300)
    shares = np.interp(np.log(apart), np.log(radii), np.arange(300))
    lower = shares.astype(int)
    binned = np.bincount(lower, weights * (1 - shares + lower), 301) + np.bincount(
        lower + 1, weights * (shares - lower), 301
    )
    spectrum *= np.conj(0.25j * hankel1(0, 2 * np.pi * np.outer(frequencies, radii)) @ binned[:300])
    return np.fft.irfft(np.append(0, spectrum * (gain(frequencies) if gain else 1)), 512)[:81]


def with_keys(config, shots=None, receivers=None):
    return config | {
        "shots": config["shots"] | (shots or {}),
        "receivers": config["receivers"] | (receivers or {}),
    }


@pytest.mark.parametrize("spacing", [1, [1.25, 0.5]], ids=str)
def test_an_element_is_the_mean_of_its_points(spacing):
    """The receivers lie far from it, close before it, and on it."""
    places = [[20.2, 6.1], [9.9, 11.4], [9.2, 10.4], [9, 10]]
    config = survey([[9, 10]], places, ricker(PERIOD), **OPEN)
    config["grid"] = {"shape": [24, 20 if spacing == 1 else 40], "spacing": spacing}
    got = traces(with_keys(config, {"element": {"width": 7, "normal": [2, -1]}}))[0, 0]
    for r, place in enumerate(places):
        assert (
            distance(got[:, r], heard(segment([9, 10], [1, 2], 7, 1000 if r > 1 else 48), point(place)))
            < 3e-3
        )


@pytest.mark.heavy
def test_a_ring_faces_its_centre_and_hears_itself():
    ring = {"circle": {"centre": [12, 10], "radius": 8, "count": 3}}
    element = {"element": {"width": 3.5}}
    got = traces(with_keys(survey(ring, ring, ricker(PERIOD), **OPEN), element, element))[0]
    turns = 2 * np.pi * np.arange(3) / 3
    faces = [([12 + 8 * np.cos(a), 10 + 8 * np.sin(a)], [-np.sin(a), np.cos(a)], 3.5) for a in turns]
    for s, r in ((1, 0), (1, 2), (2, 2)):
        assert distance(got[s, :, r], heard(segment(*faces[s], 600), segment(*faces[r], 401))) < 3e-3


def test_an_element_in_a_wall_is_a_baffled_piston():
    config = survey(
        {"line": {"from": [0, 10], "to": [0, 12], "count": 1}}, [[9, 14], [0.6, 9]], ricker(PERIOD), **OPEN
    )
    got = traces(with_keys(config, {"element": {"width": 9}}) | {"boundary": {"x": ["wall", "open"]}})[0, 0]
    for r, place in enumerate(([9, 14], [0.6, 9])):
        assert distance(got[:, r], 2 * heard(segment([0, 10], [0, 1], 9), point(place))) < 3e-3


def test_an_element_wraps_round_a_periodic_axis():
    """As wide as the axis, it sends a plane wave: the integral of the wavelet, over twice its width."""
    config = survey([[5.3, 2]], [[15, 7], [5.9, 19.5]], ricker(PERIOD), **OPEN)
    config = with_keys(config, {"element": {"width": 20, "normal": [1, 0]}})
    got = traces(config | {"boundary": {"y": "periodic"}})[0, 0]
    for r, depth in enumerate((9.7, 0.6)):
        since = TIMES - depth - 1.5 * PERIOD
        assert distance(got[:, r], since * np.exp(-((np.pi * since / PERIOD) ** 2)) / 40) < 3e-3


@pytest.mark.heavy
@pytest.mark.parametrize("element", [{"diameter": 7}, {"width": 3, "height": 7}], ids=str)
def test_elements_in_3d(element):
    """A line along y gives elements that face x, with their height along z."""
    places = [[10.5, 9, 3], [3.8, 6.5, 7]]
    line = {"line": {"from": [3, 6, 6], "to": [3, 7, 6], "count": 1}}
    config = survey(line, places, ricker(PERIOD), **OPEN) | {"grid": {"shape": [12, 12, 12], "spacing": 1}}
    got = traces(with_keys(config, {"element": element}) | {"solver": {"tolerance": 0.003}})[0, 0]
    (across, shares), (along, weights) = roots_legendre(60), roots_legendre(60)
    chords = np.sqrt(1 - across**2) if "diameter" in element else np.ones(60)
    y, z = np.repeat(across, 60) * element.get("width", 7) / 2, np.outer(chords, along).ravel() * 3.5
    weights = np.outer(shares * chords, weights).ravel()
    face = np.stack([0 * y + 3, y + 6, z + 6], 1), weights / weights.sum()
    for r, place in enumerate(places):
        assert distance(got[:, r], heard(face, point(place))) < 6e-3


@pytest.mark.heavy
def test_an_array_is_the_sum_of_its_delayed_elements():
    config = survey(ARRAY, ARRAY, ricker(PERIOD), **OPEN)
    element = {"element": {"width": 2}}
    got = traces(with_keys(config, element | {"angles": [-20, 35], "apodisation": "hann"}, element))[0]
    weights = np.sin(np.pi * np.arange(1, 7) / 7) ** 2
    for shot, angle in enumerate((-20, 35)):
        delays = ELEMENTS[:, 1] * np.sin(np.radians(angle))
        receiver = segment(ELEMENTS[1], [0, 1], 2, 201)
        want = sum(
            weight * heard(segment(centre, [0, 1], 2, 300), receiver, delay)
            for centre, weight, delay in zip(ELEMENTS, weights, delays - delays.min(), strict=True)
        )
        assert distance(got[shot, :, 1], want) < 3e-3


@pytest.mark.heavy
def test_a_plane_wave_arrives_at_its_angle():
    line = {"line": {"from": [2, 0.5], "to": [2, 63.5], "count": 64}}
    places = np.array([[8, 30], [8, 38], [14, 34]])
    config = survey(line, places.tolist(), ricker(PERIOD / 2), **OPEN) | {"medium": {"speed": 2}}
    config |= {"grid": {"shape": [16, 64], "spacing": 1}, "time": {"dt": 0.05, "steps": 500}}
    got = traces(with_keys(config, {"angles": [20]}) | {"solver": {"tolerance": 0.003}})[0, 0]
    sine, cosine = np.sin(np.radians(20)), np.cos(np.radians(20))
    for r, arrival in enumerate((places - [2, 0.5]) @ [cosine, sine] / 2):
        since = np.arange(501) / 20 - arrival - 6
        before_its_ends = since < 2.5
        want = since * np.exp(-((np.pi * since / 4) ** 2)) / cosine
        assert distance(got[before_its_ends, r], want[before_its_ends]) < 6e-3


def test_an_arrays_waves_meet_at_its_focus():
    """Here it is a family's source, so the last frame shows the focus."""
    focus = np.array([12.5, 7.5])
    apart = np.linalg.norm(ELEMENTS - focus, axis=1)
    array = {"type": "array", "positions": ARRAY, "focus": focus.tolist(), "wavelet": ricker(PERIOD)}
    config = survey(receivers=[focus.tolist()], **OPEN) | {
        "families": [array],
        "time": {"dt": 0.5, "steps": 50},
    }
    del config["shots"]
    got = solved(config)
    want = sum(
        heard(point(at), point(focus), apart.max() - far) for at, far in zip(ELEMENTS, apart, strict=True)
    )
    assert distance(got["traces"][0, 0, :, 0], want[:51]) < 3e-3
    assert got["y"][0, 0, 12, 7] == pytest.approx(want[50], rel=3e-3)
    assert got["y"][0, 0, 12].argmax() == 7


@pytest.mark.parametrize(
    ("solver", "bound"), [({}, 3e-3), ({"scheme": "verlet", "order": 8, "refine": 4}, 2e-2)], ids=str
)
def test_a_bandwidth_is_a_gaussian_of_zero_phase(solver, bound):
    """The run ends amid the first trace, and the second receiver lies close to the shot."""
    places = [[22, 18], [3.4, 3.9]]
    config = survey([[3, 3]], places, ricker(PERIOD), **OPEN) | {"solver": solver}
    got = traces(with_keys(config, receivers={"bandwidth": {"centre": 0.1, "fraction": 0.6}}))[0, 0]

    def gain(frequencies):
        return sum(0.5 ** (((frequencies - centre) / 0.03) ** 2) for centre in (0.1, -0.1))

    for r, place in enumerate(places):
        assert distance(got[:, r], heard(point([3, 3]), point(place), gain=gain)) < bound


def drawn_array(**changes):
    wavelet = {"type": "burst", "frequency": {"uniform": [0.08, 0.1]}, "delay": 1}
    shots = {"foci": [[{"uniform": [10, 20]}, 6], [15, 14]], "wavelet": wavelet, "amplitude": 2}
    shots |= {"element": {"width": 1.5}, "apodisation": "hann", "speed": 1.25}
    receivers = {"element": {"width": 2, "normal": [1, 1]}, "bandwidth": {"centre": 0.1, "fraction": 1}}
    config = survey(ARRAY, [[[5, 5], [9, 9]], [[6, 6], [12, 9]]], samples=3, time={"dt": 0.25, "steps": 60})
    return with_keys(config, shots, receivers) | changes


@pytest.mark.heavy
def test_an_item_holds_each_element_of_each_shot(gen):
    config = drawn_array()
    folder = gen.dataset(config)
    data, batch = wavegen.Dataset(folder), solved(config)
    for sample, record in enumerate(parameters(folder)):
        item, shots = data[sample], record["shots"]
        rows = item["sources"].reshape(2, 6, 6)
        apart = np.linalg.norm(ELEMENTS - shots["firings"][0]["focus"], axis=1)
        assert np.allclose(rows[:, :, :2], ELEMENTS) and np.allclose(
            rows[:, :, 3], shots["wavelet"]["frequency"]
        )
        assert np.allclose(rows[:, :, 2], 2 * np.sin(np.pi * np.arange(1, 7) / 7) ** 2)
        assert np.allclose(rows[0, :, 4], 1 + (apart.max() - apart) / 1.25)
        assert all(np.array_equal(item[key], batch[key][sample]) for key in ("x", "y", "sources"))
    assert data.receiver_positions.shape == (2, 2, 2) and data.shot_positions is None
    with wavegen.Solver(config, device=DEVICE) as solver:
        assert np.array_equal(solver(indices=[2])["y"][0], data[2]["y"])
        assert np.array_equal(solver.receiver_positions, data.receiver_positions)
    card = (folder / "README.md").read_text()
    assert all(words in card for words in ("toward", "1.5 wide", "band-pass", "Hann"))
    assert json.loads((folder / "manifest.json").read_text())["source_rows"] == 12


@pytest.mark.heavy
def test_the_gpu_gives_the_same_bits(emulated):
    config = drawn_array(samples=2, solver={"tolerance": 0.02}, time={"dt": 0.25, "steps": 40})
    on_gpu, on_cpu = (
        read(emulated.samples(config, "--device", device), "traces") for device in ("cuda", "cpu")
    )
    assert on_cpu.any() and np.array_equal(on_gpu, on_cpu)


@pytest.mark.heavy
def test_a_plan_from_some_receivers_serves_them_all():
    """Pilots keep one in three of these."""
    ring = {"circle": {"centre": [12, 10], "radius": 8, "count": 12500}}
    config = survey([[12, 10]], ring, ricker(PERIOD), 2, **OPEN) | {"solver": {"tolerance": 0.003}}
    want = heard(point([0, 0]), point([8, 0]))[::2, None]
    assert distance(traces(config)[0, 0], np.repeat(want, 12500, 1)) < 3e-3


@pytest.mark.heavy
def test_an_arrays_own_pulse_does_not_hide_the_error_of_its_echoes():
    """The echoes of this faint inclusion are about 1% of what the elements hear as they fire."""
    element = {"element": {"width": 2}}
    wavelet = {"type": "burst", "frequency": 1 / 7}
    config = with_keys(survey(ARRAY, ARRAY, wavelet, **OPEN), element | {"angles": [0]}, element)
    within = {"centre": [28, 10], "radius": 4}
    speed = {"type": "inclusions", "range": [1.05, 1.05], "background": 1, "size": 0.4, "within": within}
    config |= {
        "grid": {"shape": [36, 20], "spacing": 1},
        "medium": {"speed": speed},
        "time": {"dt": 0.5, "steps": 160},
    }
    got, want = (
        traces(config | {"solver": solver})[0, 0, 90:] for solver in ({}, {"tolerance": 0.002, "refine": 2})
    )
    assert distance(got, want) < 0.05
