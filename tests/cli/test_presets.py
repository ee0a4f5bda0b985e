"""The configs of configs/, as `gen init` gives them."""

import json
import re

import jsonschema
import numpy as np
import oracle
import pytest
from support import ROOT, distance, read

PRESETS = sorted((ROOT / "configs").glob("*.json"))
EVERY_PRESET = pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
SLOW = ("3d", "seismic-curved", "seismic-faulted")
PLAIN_SCHEMES = {"acoustic": "verlet", "advection": "leapfrog", "heat": "euler"}


def load(name):
    return json.loads(re.sub(r"(?m)(^|\s)//.*$", "", (ROOT / f"configs/{name}.json").read_text()))


def shrunk(name, time):
    """The same domain on fewer cells, with a scheme that needs no finer grid."""
    config = load(name)
    grid, shape = config["grid"], [n // 8 + 8 for n in config["grid"]["shape"]]
    side = grid["shape"][0] * grid.get("spacing", 1 / grid["shape"][0])
    config.get("output", {}).pop("shape", None)
    if config.get("time", {}).get("frames") == 1:
        time = time | {"frames": 1}
    config.get("medium", {}).pop("sampling", None)
    equation = config.get("equation", "acoustic")
    if equation == "elastic":  # which has no named scheme
        config["shots"]["wavelet"] = {"type": "burst", "frequency": 4, "cycles": 2}
        return config | {"time": time, "solver": {"tolerance": 1}}
    config["solver"] = {"scheme": PLAIN_SCHEMES[equation if isinstance(equation, str) else equation["type"]]}
    for family in config.get("families", ()):
        if "cutoff" in family:  # which this grid would alias
            family["cutoff"] = 8
    if frequencies := config.get("output", {}).get("frequencies"):  # which this grid resolves
        config["output"]["frequencies"] = [frequency / 8 for frequency in frequencies[-2:]]
        config["shots"]["positions"] = [[side / 2, side / 2]]
        config["solver"] = {"tolerance": 0.1}  # no named scheme has attenuation
        return config | {"grid": {"shape": shape, "spacing": side / shape[0]}}
    if "shots" in config:  # a wavelet that this grid resolves, and that sounds within a few steps
        config["shots"]["wavelet"] = {"type": "burst", "frequency": 4, "cycles": 2}
    return config | {"grid": {"shape": shape, "spacing": side / shape[0]}, "time": time}


def test_init_lists_every_preset_with_a_summary(gen):
    lines = [line.split(maxsplit=1) for line in gen.run("init").stdout.splitlines()]
    assert [name for name, _ in lines] == [path.stem for path in PRESETS]
    assert all(
        load(name)["description"].startswith(summary) and summary.endswith(".") for name, summary in lines
    )


@EVERY_PRESET
def test_init_prints_a_preset_with_its_comments(gen, preset):
    assert gen.run("init", preset.stem).stdout == preset.read_text()


def test_init_refuses_an_unknown_name(gen):
    done = gen.run("init", "maze", status=2)
    assert 'unknown preset "maze"' in done.stderr and "well-maze" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "preset",
    [
        pytest.param(path, id=path.stem, marks=pytest.mark.heavy if path.stem in SLOW else [])
        for path in PRESETS
    ],
)
def test_every_preset_runs_at_a_small_size(gen, preset):
    schema = json.loads((ROOT / "schemas/ensemble.schema.json").read_text())
    jsonschema.Draft202012Validator(schema).validate(load(preset.stem))
    samples = 1 if preset.stem == "original" else {"train": 2, "test": 2}  # it draws nothing
    folder = gen.dataset(shrunk(preset.stem, {"steps": 20}) | {"samples": samples})
    if "frequencies" in load(preset.stem).get("output", {}):  # which the oracle does not solve
        assert np.all(read(folder, "target").std(axis=(1, 3)) > 0)
    elif load(preset.stem).get("equation") == "elastic":  # likewise
        assert np.all(read(folder, "traces").std(axis=(2, 3)) > 0)
    else:
        assert oracle.check(folder)[0] > 0


@pytest.mark.parametrize(
    ("name", "material", "samples", "mean", "deviation"),
    [
        ("well-discontinuous", "density", 200, 3.96, 1.57),
        ("well-maze", "density", 50, 5.75e5, 4.94e5),
        ("wave-gauss", "speed_of_sound", 100, 2618, 602),
        ("wave-layer", "speed_of_sound", 100, 3499, None),
    ],
)
def test_a_medium_matches_its_published_statistics(gen, name, material, samples, mean, deviation):
    config = shrunk(name, {"steps": 1}) | {"samples": samples, "boundary": "wall"}
    values = read(gen.samples(config), f"t0_fields/{material}").astype(float)
    assert values.mean() == pytest.approx(mean, rel=0.25)
    assert deviation is None or values.std() == pytest.approx(deviation, rel=0.25)


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["maze", "inclusions", "discontinuous"])
def test_the_well_trains_from_a_preset(gen, kind):
    from the_well.data import WellDataModule, WellDataset
    from the_well.data.normalization import ZScoreNormalization

    config = shrunk(f"well-{kind}", {"steps": 12, "frames": 7}) | {
        "samples": {"train": 2, "valid": 2, "test": 2}
    }
    gen.run("--config", gen.write(config))
    base, name = gen.folder / "out", f"acoustic_scattering_{kind}"
    pressure = read(base / name, "t0_fields/pressure")
    first = WellDataset(well_base_path=str(base), well_dataset_name=name, well_split_name="train")[0]
    assert np.array_equal(first["output_fields"][0, ..., 0], pressure[0, 1])

    module = WellDataModule(
        str(base), name, batch_size=2, n_steps_input=4, data_workers=0,
        use_normalization=True, normalization_type=ZScoreNormalization,
    )  # fmt: skip
    names = module.train_dataset.metadata
    assert names.field_names[0] == ["pressure"] and set(names.constant_field_names[0]) - {"solid"} == {
        "density",
        "speed_of_sound",
    }
    scaled = (pressure[0, :4] - pressure.mean()) / pressure.std()
    assert distance(module.train_dataset[0]["input_fields"][..., 0], scaled) < 1e-4
    for loader in (module.train_dataloader, module.val_dataloader, module.rollout_test_dataloader):
        inputs = next(iter(loader()))["input_fields"]
        assert inputs.shape[1:] == (4, 40, 40, 3) and inputs.isfinite().all()
