"""Every config that the manual shows, whole or in part, is solved without a word."""

import json
import re

import h5py
import numpy as np
import pytest
from support import ROOT, read

EXAMPLES = {
    f"{page.stem}-{number}": text
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, text in enumerate(re.findall(r"(?s)```json\n(.*?)```", page.read_text()))
}
REST = {"grid": {"shape": [70, 70]}, "families": [{"type": "point", "width": 0.1}]}


def ground(top, entries):
    """Two flat layers, whose interface lies deeper from entry to entry."""
    depth = np.arange(70)[:, None] * np.ones((entries, 1, 70), "f4")
    numbers = np.arange(entries)[:, None, None]
    return (top * (1 + (0.2 + numbers / 1e4) * (depth > 20 + numbers % 30))).astype("f4")


@pytest.mark.heavy
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_solved_without_a_word(gen, name):
    text = EXAMPLES[name]
    config = json.loads(text if text.startswith("{") else f"{{{text}}}")
    config = (config if "samples" in config else REST | config) | {"samples": {"train": 1, "test": 1}}
    np.save(gen.folder / "model1.npy", ground(1500, 4))
    with h5py.File(gen.folder / "rocks.h5", "w") as file:
        if "rocks.h5" in text:
            file["vp"], file["rho"] = ground(1, 1000), ground(2, 1000)
    assert gen.run("--config", gen.write(config), "--output", "out", "--quiet").stderr == ""
    labels = read(gen.folder / "out", "target", "test")
    assert np.isfinite(labels).all() and labels.any()
