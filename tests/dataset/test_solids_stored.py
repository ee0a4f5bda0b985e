"""A dataset whose main field is a vector, as an elastic displacement is."""

import json

import numpy as np
from support import read


def test_it_exports_beside_materials_that_vary(gen):
    folder = gen.dataset(
        {
            "samples": 2,
            "grid": {"shape": [16, 12], "spacing": 1},
            "equation": "elastic",
            "medium": {"speed": {"uniform": [1, 2]}},
            "families": [{"type": "point", "width": 3, "direction": [1, 2]}],
            "solver": {"tolerance": 0.05},
            "output": {"fields": ["displacement", "velocity"], "dtype": "float16", "shape": [8, 6]},
        }
    )
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 3
    gen.run("export", folder, "--format", "npy", "--output", "arrays")
    for path in ("t1_fields/displacement", "t0_fields/shear_speed", "t1_fields/velocity"):
        exported = np.load(gen.folder / f"arrays/train/{path.split('/')[1]}_00000.npy")
        assert np.array_equal(exported, read(folder, path))
    gen.run("export", folder, "--output", "images")
    assert json.loads((gen.folder / "images/scale.json").read_text())["channel"] == "displacement_x"
