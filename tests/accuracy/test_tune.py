"""gen tune: the printed config has the error that was asked for, and the same samples."""

import json

import numpy as np
import pytest
import wavegen
from support import read, small_config
from support.accuracy import plan, real_errors

SMOOTH = {"speed": {"type": "random_field", "range": [1, 2], "cutoff": 2}}
BASE = small_config(grid={"shape": [24, 24]}, time={"end": 0.3}, medium=SMOOTH)
BASE["families"] = [{"type": "point", "width": {"uniform": [0.15, 0.18]}}]


def tune(gen, config, error, status=0):
    return gen.run("tune", "--config", gen.write(config), "--label-error", error, status=status)


@pytest.mark.parametrize("solver", [{}, {"scheme": "leapfrog", "order": 4}], ids=str)
def test_the_printed_config_has_the_error_and_the_same_inputs_and_times(gen, solver):
    config = BASE | {"solver": solver, "time": {"steps": 30, "frames": 4}}
    config["description"] = 'a "quoted" \\ name \N{SNOWMAN}'
    tuned = json.loads(tune(gen, config, "0.03%").stdout)
    assert tuned["solver"]["tolerance"] == pytest.approx(3e-4)
    assert tuned["description"] == config["description"]
    old, new = gen.samples(config), gen.samples(tuned)
    assert real_errors(new).mean() < 3e-4
    assert np.allclose(read(old, "time"), read(new, "time"), rtol=1e-14, atol=0)
    assert np.array_equal(read(old, "input"), read(new, "input"))


def test_input_files_are_found_from_anywhere_and_from_a_datasets_own_config(gen):
    (gen.folder / "inputs").mkdir()
    np.save(gen.folder / "inputs/speed.npy", np.random.default_rng(0).uniform(1, 1.1, (24, 24)))
    typed = gen.folder / "inputs/config.json"
    typed.write_text(json.dumps(BASE | {"medium": {"speed": {"type": "file", "path": "speed.npy"}}}))
    options = ["--label-error=0.01", "--set=seed=3"]
    tuned = json.loads(gen.run("tune", "--config", typed, *options).stdout)
    assert tuned["seed"] == 3
    again = gen.run("tune", "--config", gen.dataset(tuned) / "config.json", *options).stdout
    assert plan(gen, json.loads(again))["fingerprint"] == plan(gen, tuned)["fingerprint"]


def test_an_error_out_of_reach_prints_no_config(gen):
    jumps = {"density": {"type": "inclusions", "range": [1, 10], "count": 6}}
    done = tune(gen, BASE | {"medium": jumps, "grid": {"shape": [12, 12]}}, 1e-7, status=2)
    assert not done.stdout and "jumps in density" in done.stderr


@pytest.mark.parametrize("error", ["0", "1", "-0.1", "nan", "small", "1e-3x", ""])
def test_a_senseless_error_is_refused(gen, error):
    assert "--label-error" in tune(gen, BASE, error, status=2).stderr


def test_from_python(gen):
    assert wavegen.tune(BASE, 0.01) == json.loads(tune(gen, BASE, 0.01).stdout)
    assert wavegen.tune(gen.write(BASE), 0.01, overrides={"seed": 5}, quiet=True)["seed"] == 5
    with pytest.raises(wavegen.ConfigError, match="grid"):
        wavegen.tune(BASE | {"grid": 3}, 0.01)
