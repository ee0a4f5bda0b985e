"""Every form of the CPU's kernels takes the same problems, and gives the plain stepper's bits."""

import json
import subprocess

import pytest
from support import BUILD, read, small_config

pytestmark = pytest.mark.usefixtures("instruction_set")
MEDIUM = {"boundary": "wall", "medium": {"density": {"type": "layers", "range": [1, 2]}}}


@pytest.mark.heavy
@pytest.mark.endurance
def test_the_steppers_agree_on_random_plans():
    """`make test` runs the same program in this processor's widest form."""
    done = subprocess.run([BUILD / "tests/kernels/test_cpu_steppers"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.heavy
# Vectors hold 4, 8 or 16 cells.
@pytest.mark.parametrize("row", [9, 16, 33])
def test_short_rows_take_the_tuned_kernel_too(gen, row):
    config = small_config(samples=2, grid={"shape": [20, row]}, solver={"scheme": "verlet"})
    config |= {} if row % 2 else MEDIUM
    folder = gen.samples(config, "--device=cpu", "--report", gen.folder / "report")
    assert json.loads((gen.folder / "report").read_text())["kernel"] == "wavefront"
    reference = gen.samples(config, "--device=cpu", "--set=solver.engine=reference")
    assert read(folder, "target").any()
    assert read(folder, "target").tobytes() == read(reference, "target").tobytes()
