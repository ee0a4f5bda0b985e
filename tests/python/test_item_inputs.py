"""An item holds all that its label depends on, from a Dataset and a Stream alike."""

import numpy as np
import pytest
import wavegen
from support import distance, parameters, small_config
from support.package import same_items

POINT = {"type": "point", "width": 0.12, "position": [0.5, 0.5]}
PLAIN = {"samples": 5, "grid": {"shape": [32, 32]}, "time": {"end": 0.2}, "families": [POINT]}
RICKER = {"type": "ricker", "frequency": {"uniform": [1, 1.5]}}
LINE = [[0.3, 0.3], [0.5, 0.41]]
KX, KY = np.meshgrid(*[2 * np.pi * np.fft.fftfreq(32, 1 / 32)] * 2, indexing="ij")


def items(gen, config, **options):
    folder = gen.dataset(config, "--device", "cpu")
    dataset = wavegen.Dataset(folder, **options)
    assert same_items(wavegen.Stream(config, 2, **options), dataset) and same_items([dataset[:]], dataset)
    return dataset, parameters(folder)


def evolved(x, factor):
    return np.fft.ifft2(np.fft.fft2(x) * factor).real


def test_a_drawn_flow_is_a_channel(gen):
    dataset, _ = items(
        gen, PLAIN | {"equation": {"type": "advection", "velocity": [0.5, {"uniform": [-1, 1]}]}}
    )
    assert dataset.input_channels == ("concentration", "velocity_y")
    for item in dataset:
        start, flow = item["x"]
        assert np.ptp(flow) == 0
        assert distance(item["y"][0], evolved(start, np.exp(-0.2j * (0.5 * KX + flow * KY)))) < 1e-4


def test_a_drawn_diffusivity_is_a_channel_of_every_frame(gen):
    heat = PLAIN | {"equation": {"type": "heat", "diffusivity": {"loguniform": [0.01, 0.1]}}}
    dataset, _ = items(gen, heat | {"time": {"end": 0.4, "frames": 3}}, window=(1, 1))
    assert dataset.input_channels == ("temperature", "diffusivity")
    for item in dataset:
        start, diffusivity = item["x"][0]
        assert distance(item["y"][0, 0], evolved(start, np.exp(-0.2 * diffusivity * (KX**2 + KY**2)))) < 1e-4
    coarse, drawn = items(gen, heat | {"output": {"shape": [8, 8]}})
    want = np.float32([record["equation"]["diffusivity"] for record in drawn])
    assert (coarse[:]["x"][:, 1] == want[:, None, None]).all()
    tiny = {"equation.diffusivity": {"uniform": [1e-7, 1e-6]}, "output.dtype": "float16"}
    with pytest.raises(wavegen.ConfigError, match="diffusivity is too small for float16"):
        wavegen.Stream(heat, overrides=tiny)


@pytest.mark.parametrize("output", [{}, {"fields": ["pressure"]}])
def test_a_moving_start_has_its_velocity(gen, output):
    front = {"type": "front", "width": 0.12, "travel": "forward"}
    dataset, _ = items(gen, PLAIN | {"families": [POINT, front], "output": output})
    assert dataset.input_channels == ("pressure", "velocity_x", "velocity_y")
    k = np.hypot(KX, KY)
    for item in dataset:
        p, vx, vy = item["x"]
        sine = -0.2j * np.sinc(0.2 * k / np.pi)
        want = evolved(p, np.cos(0.2 * k)) + evolved(vx, sine * KX) + evolved(vy, sine * KY)
        assert distance(item["y"][0], want) < 1e-3


def test_drawn_emitters_are_rows_padded_with_zeros(gen):
    burst = {"type": "burst", "frequency": 1.5, "cycles": {"uniform": [2, 3]}}
    emitter = {"type": "emitter", "amplitude": {"uniform": [1, 2]}}
    families = [
        emitter | {"wavelet": RICKER, "count": {"integers": [1, 3]}},
        emitter | {"name": "b", "wavelet": burst},
        POINT,
    ]
    config = PLAIN | {"samples": 24, "time": {"end": 1}, "families": families, "solver": {"scheme": "verlet"}}
    dataset, drawn = items(gen, config, normalize={"mean": 1, "std": 2})
    assert {record["family"] for record in drawn} == {"emitter", "b", "point"}
    for item, record in zip(dataset, drawn, strict=True):
        want = np.zeros((3, 6), np.float32)
        for row, source in zip(want, record["sources"], strict=False):
            if wavelet := source.get("wavelet"):
                row[:3] = *source["position"], source["amplitude"]
                row[3:] = wavelet["frequency"], wavelet["delay"], wavelet.get("cycles", 0)
        assert np.array_equal(item["sources"], want)


def test_drawn_shots_and_receivers_are_rows(gen):
    survey = small_config(
        shots={"positions": LINE, "wavelet": RICKER},
        receivers={"positions": [[0.7, {"uniform": [0.2, 0.6]}]]},
    )
    del survey["families"]
    dataset, drawn = items(gen, survey | {"time": {"end": 1}, "solver": {"scheme": "verlet"}})
    batch = dataset[:]
    assert np.array_equal(batch["sources"][..., :2], np.float32([LINE] * len(drawn)))
    assert (
        np.float32([r["shots"]["wavelet"]["frequency"] for r in drawn]) == batch["sources"][..., 3].T
    ).all()
    assert np.array_equal(batch["receivers"], np.float32([record["receivers"] for record in drawn]))


def test_receivers_that_follow_the_shots_have_their_axis(gen):
    receivers = {"positions": [[0.1, {"uniform": [0.1, 0.2]}]], "relative": True}
    shots = {"positions": LINE, "wavelet": RICKER | {"frequency": 1}}
    survey = PLAIN | {
        "shots": shots,
        "receivers": receivers,
        "time": {"end": 1},
        "solver": {"scheme": "verlet"},
    }
    del survey["families"]
    batch = items(gen, survey)[0][:]
    offsets = batch["receivers"] - np.array(LINE)[:, None]
    assert "sources" not in batch and offsets.shape == (5, 2, 1, 2) and np.allclose(offsets[..., 0], 0.1)


def test_what_is_not_drawn_is_left_out(gen):
    emitter = {"type": "emitter", "position": [0.5, 0.5], "wavelet": RICKER | {"frequency": 1}}
    families = [{"type": "mixture", "parts": [emitter, {"type": "point", "width": 0.12}]}]
    dataset, _ = items(
        gen, PLAIN | {"families": families, "receivers": {"positions": LINE}, "solver": {"scheme": "verlet"}}
    )
    assert set(dataset[0]) == {"x", "y", "traces", "sample", "family", "frame"}
