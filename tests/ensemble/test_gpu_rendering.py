"""A GPU's lanes share a row, and must render the CPU's bits."""

import numpy as np
import pytest
from support import read, small_config


@pytest.mark.parametrize(
    "shape", [[14, 45], pytest.param([9, 8, 35], marks=pytest.mark.heavy)], ids=["2D", "3D"]
)
def test_images_fades_and_means_have_the_same_bits(emulated, shape):
    sources = [
        {"type": "ring"},
        {"type": "front", "travel": "forward"},
        {"type": "random_field", "cutoff": 3},
    ]
    strata = {"type": "strata", "range": [1, 2], "ripple": 1}
    halves = {"type": "halves", "first": strata, "second": {"type": "random_field", "cutoff": 2}}
    config = small_config(
        samples=2,
        grid={"shape": shape},
        boundary={"x": "periodic", "all": ["free", "open"]},
        medium={
            "speed": strata,
            "density": {"type": "inclusions", "range": [1, 2], "background": halves},
            "sampling": "average",
        },
        time={"steps": 1},
        solver={"scheme": "verlet"},
        families=[{"type": "mixture", "parts": sources}],
        output={"fields": ["pressure", "velocity"]},
    )
    cpu, gpu = (read(emulated.samples(config, "--device", device), "input") for device in ("cpu", "cuda"))
    assert np.array_equal(cpu, gpu)
