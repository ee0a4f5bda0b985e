"""Ordinary configs are planned and solved without a word. test_plain_configs.c reads and draws many more."""

import json
import random

import numpy as np
import pytest
import wavegen
from support import ROOT

KINDS = list(json.loads((ROOT / "tests/cases/plain.json").read_text()).values())


@pytest.mark.heavy
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(45))
def test_a_plain_config_is_solved_without_a_word(seed):
    chooser = random.Random(seed)
    config = {"seed": seed}
    for choice in KINDS[seed % len(KINDS)]:
        config |= chooser.choice(choice)
    labels = next(iter(wavegen.Stream(config, 1, threads=1)))["y"]
    assert np.isfinite(labels).all() and labels.any()
