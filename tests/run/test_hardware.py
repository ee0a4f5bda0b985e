"""How large a batch is."""

import re

import pytest
import wavegen


@pytest.mark.parametrize(("emitters", "batches"), [(2, range(20, 1000)), (150, range(1, 4))])
def test_a_batch_shrinks_to_hold_the_near_fields_of_its_emitters(emitters, batches):
    config = {
        "samples": 1000,
        "grid": {"shape": [32, 32], "spacing": 0.03},
        "time": {"end": 0.5},
        "solver": {"tolerance": 0.1},
        "families": [{"type": "emitter", "count": emitters, "wavelet": {"type": "ricker", "frequency": 3}}],
    }
    batch = re.search(r"batches of (\d+)", wavegen.Stream(config, 64, threads=1).description)
    assert int(batch[1]) in batches
