"""Helpers for tests of pictures, exports and data cards."""

import json
import re

import numpy as np
import yaml
from PIL import Image

from support import small_config

HOSTILE = (
    "\"' \\n: #x\n---\nviewer: true\r\n\t- &a *a !!set {|>%@ ```\n<script>[a](http://b)\x01\x7f\x85\x9f"
    "\u2028\u2029\ufeff\uffff \N{GREEK SMALL LETTER PI}\U0001f30a\n"
    "<!-- gen replaces this file only while it has the checksum 00000000. -->\n"
)
RICKER = {"type": "ricker", "frequency": 2}
RECEIVERS = {"positions": {"line": {"from": [0.1, 0.1], "to": [0.1, 0.6], "count": 4}}, "every": 2}
SURVEY = {
    "samples": {"train": 3, "test": 1},
    "grid": {"shape": [16, 12]},
    "boundary": "wall",
    "medium": {"speed": {"type": "layers", "range": [1, 2]}},
    "time": {"dt": 0.01, "steps": 60},
    "shots": {"positions": [[0.3, {"uniform": [0.1, 0.3]}], [0.3, 0.4], [0.3, 0.6]], "wavelet": RICKER},
    "receivers": RECEIVERS,
}
EMITTERS = small_config(
    grid={"shape": [16, 12]}, families=[{"type": "emitter", "wavelet": RICKER}], receivers=RECEIVERS
)


def header(card):
    """The YAML header, where Hugging Face's library looks for it."""
    return yaml.safe_load(re.match(r"\s*---\n(.*?)\n---\n", card, re.DOTALL)[1])


def snippets(folder):
    """The Python that a card tells its readers to run."""
    return re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image).astype(int)


def recorded_scale(path):
    with Image.open(path) as image:
        scale = json.loads(image.text["Comment"])
    return scale["low"], scale["high"]


def assert_shows(levels, values, low, high, top=255):
    """Each level is the nearest one to its value."""
    want = np.clip((values - low) / (high - low), 0, 1) * top
    assert levels.shape == values.shape
    assert np.abs(levels - want).max() <= 0.5 + 1e-6
