"""Reading configs: what is refused, what reads the same, and what each key changes."""

import copy
import json
import subprocess
import sys

import h5py
import jsonschema
import numpy as np
import pytest
from support import ROOT, read, shards, small_config

SCHEMA = ROOT / "schemas/ensemble.schema.json"
VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
GOOD = sorted((ROOT / "tests/cases/good").glob("*.json"))
HEAT, ADVECTION = {"equation": "heat"}, {"equation": "advection"}
VERLET = {"solver": {"scheme": "verlet"}}
LAYERS = {"type": "layers", "range": [1, 2]}


def family(**keys):
    return {"families": [{"type": "point", "width": 0.1} | keys]}


BAD = [
    (case["config"], case["message_holds"])
    for case in json.loads((ROOT / "tests/cases/bad.json").read_text())
]
BAD += [
    ("// only a comment", "empty"),
    ("[1]", "expected an object"),
    ('{"samples": 2,\n\n "name": "d\\users"}', ":3: a string has a bad escape"),
    ('{"description": "a\\u0000b"}', "bad escape"),
    ('{"samples": 2, "grid": {"shape": [16 16]}}', "commas"),
    ('{"samples": 2, "grid": {"shape": [,]}}', "not JSON"),
    ("{'samples': 2}", "double quotes"),
    ('{"samples": 2, "families": [{"type": "point"}]', "still open"),
    ('{"samples": 2 /* open', "comment is not closed"),
    ('{"name": "open\n}', "not closed"),
    ('{"samples": NaN}', "not JSON"),
    ('{"samples": 1, "Samples": 2}', "duplicate"),
    ("[" * 40 + "]" * 40, "32 deep"),
    (" " * (4 << 20) + "{}", "limit"),
    ("{}".encode("utf-16"), "is not UTF-8 text"),
    (b'{"description": "caf\xe9"}', "UTF-8"),
    (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8 text"),
    (
        '{"samples": 2,\r\n"families": [\r\n{"type": "point",\r\n"widht": 1}]}',
        ':4: families[0].widht: unknown key "widht"; did you mean "width"?',
    ),
]
BAD += [
    (small_config(**changes), words)
    for changes, words in [
        ({"samples": 0}, "at least 1"),
        ({"samples": "4"}, "expected a whole number"),
        ({"samples": {"validation": 1}}, "valid"),
        ({"grid": {"shape": [7, 16]}}, "grid.shape[0]"),
        ({"grid": {"shape": [16]}}, "two or three"),
        ({"time": {"frames": 1}}, "frames"),
        ({"time": {"end": 1e30}}, "time.end"),
        ({"time": {"dt": 0.01, "courant": 0.5}}, "time.dt is given too"),
        (VERLET | {"time": {"dt": 0.018}}, "use at most 0.01767"),
        ({"time": {"dt": 0}}, "time.dt"),
        ({"time": {"dt": 1e-30}}, "check the units"),
        ({"time": {"dt": 1e30}, "solver": {"scheme": "exact"}}, "Courant number of 4e+31"),
        ({"time": {"courant": 0.71}, "solver": {"scheme": "chebyshev"}}, "use at most 0.7071"),
        ({"solver": {"refine": 1.5}}, "solver.refine"),
        ({"solver": {"refine": 65}}, "to 64"),
        ({"solver": {"refine": 64}, "grid": {"shape": [2000, 2000]}}, "the finer grid would pass"),
        (HEAT | {"solver": {"refine": 4}, "time": {"steps": 1e11}}, "with solver.refine it takes"),
        (HEAT | {"medium": {"sampling": "average"}}, "medium: this key is only"),
        ({"solver": {"order": 3}}, "2, 4, 6 or 8"),
        ({"solver": {"scheme": "verlet", "order": 8}, "time": {"courant": 0.6}}, "unstable"),
        (
            {
                "solver": {"scheme": "verlet", "order": 8},
                "time": {"courant": 0.5},
                "medium": {"density": LAYERS | {"range": [1, 1000]}},
            },
            "unstable",
        ),
        ({"solver": {"scheme": "exact", "engine": "stencil"}}, "spectral"),
        ({"solver": {"scheme": "exact"}, "medium": {"speed": LAYERS}}, "not uniform"),
        ({"solver": {"engine": "spectral"}, "boundary": "open"}, "open boundary"),
        (
            {"solver": {"fft": "bluestein"}},
            "solver.fft: this key is gone, since exact labels no longer need an FFT; remove it",
        ),
        ({"absorbing_layer": "long"}, "absorbing_layer: this key is gone"),
        ({"solver": {"tolerance": 0}}, "solver.tolerance"),
        ({"solver": {"tolerance": 2}}, "solver.tolerance"),
        ({"solver": {"scheme": "euler"}}, "acoustic equation has no such scheme"),
        ({"solver": {"precision": "float16"}}, "precision"),
        ({"boundary": "fixed"}, "acoustic"),
        ({"boundary": {"x": ["periodic", "wall"]}}, "only one side"),
        ({"boundary": {"z": "wall"}}, "no z axis"),
        ({"medium": {"speed": {"normal": [1, 0.1]}}}, "bounds"),
        ({"medium": {"speed": 0}}, "medium.speed"),
        ({"medium": {"speed": {"type": "layers"}}}, "range"),
        ({"medium": {"speed": {"range": [1, 2]}}}, '"type" is missing'),
        ({"medium": {"speed": LAYERS | {"range": [2, 1]}}}, "reversed"),
        ({"medium": {"speed": LAYERS | {"size": 0.1}}}, "inclusions"),
        ({"medium": {"speed": LAYERS | {"axis": "z"}}}, "no z axis"),
        (HEAT | {"medium": {"speed": 1}}, "only for the acoustic"),
        (HEAT | {"solver": {"scheme": "verlet"}}, "heat equation has no such scheme"),
        (HEAT | {"boundary": "open"}, "periodic, wall or fixed"),
        (HEAT | {"time": {"courant": 0.26}, "solver": {"scheme": "euler"}}, "unstable"),
        (HEAT | {"output": {"fields": ["pressure"]}}, "temperature"),
        (HEAT | family(type="front", travel="forward"), "travel"),
        (ADVECTION | {"boundary": "wall"}, "periodic"),
        (ADVECTION | {"solver": {"order": 4}}, "order"),
        (ADVECTION | {"time": {"courant": 1.01}, "solver": {"scheme": "leapfrog"}}, "unstable"),
        (ADVECTION | {"output": {"fields": ["concentration", "velocity"]}}, "velocity"),
        ({"equation": {"diffusivity": 1}}, "one of acoustic, advection, heat"),
        ({"equation": {"type": "advection", "velocity": [0, 0]}}, "zero"),
        ({"equation": {"type": "advection", "diffusivity": 1}}, "heat"),
        ({"equation": {"type": "acoustic", "velocity": [1, 0]}}, "advection"),
        ({"output": {"fields": ["velocity"]}}, "pressure"),
        ({"output": {"shape": [8, 8, 8]}}, "2 axes"),
        ({"output": {"dtype": "float16", "mantissa_bits": 11}}, "only 10"),
        ({"output": {"directory": "C:\temp"}}, "escape"),
        ({"families": []}, "one or more"),
        (family(count={"uniform": [1, 3]}), "integers"),
        (family(count={"integers": [0, 3]}), "no source"),
        (family(width={"loguniform": [0, 1]}), "width"),
        (family(amplitude={"loguniform": [-1, 1]}), "above 0"),
        (family(width={"normal": [-1, 0.1]}), "width"),
        (family(width={"unifrom": [0.1, 0.2]}), 'did you mean "uniform"'),
        (family(width=[0.1, 0.2]), "distribution"),
        (family(width={"choice": []}), "one or more"),
        (family(type="front", angle=30), "max_winding"),
        (family(type="front", angle={"choice": [0, 30]}), "30 degrees"),
        (family(type="front", normal=[0, 0]), "zero"),
        (family(type="front", normal=[1, 0], angle=0), "normal"),
        (family(type="front", angle=0) | {"grid": {"shape": [8, 8, 8]}}, "normal"),
        (family(type="random_field"), "width"),
        ({"families": [{"type": "mixture", "parts": [{"type": "mixture"}]}]}, "cannot hold"),
        ({"families": [{"type": "mixture", "parts": [{"type": "point", "count": 6000}] * 2}]}, "10000"),
    ]
]
WALLS, FREE = {"boundary": "wall"}, {"boundary": "free"}
METRES = {"grid": {"shape": [32, 32], "spacing": 10}, "time": {"dt": 0.001, "steps": 200}}


def survey(receivers=((55, 105),), delay=None, speed=2000, **keys):
    wavelet = {"type": "ricker", "frequency": 15} | ({} if delay is None else {"delay": delay})
    shots = {"positions": [[55, 55], [55, 255]], "wavelet": wavelet}
    sections = {"medium": {"speed": speed}, "shots": shots, "receivers": {"positions": receivers} | keys}
    return {"samples": 1, "boundary": {"x": ["free", "open"]}} | METRES | sections


# Configs that could be solved, but would give nonsense.
BAD += [
    (small_config(**changes), words)
    for changes, words in [
        (WALLS | family(position=[20, 16]), "outside the domain, at x = 20; that axis runs from 0 to 1,"),
        (WALLS | family(position=[0.5, {"uniform": [0, 1]}]), "at y = 1; that axis runs from 0 to 0.8,"),
        (family(position=[20, 16]), "outside the domain"),
        (FREE | family(position=[{"choice": [0, 0.5]}, 0.4]), "can lie right on a free side"),
        (HEAT | {"boundary": "fixed"} | family(type="ring", position=[1, 0.4]), "right on a fixed side"),
        (WALLS | family(position=[0.2, 0.4], margin=0.3), "within the margin"),
        (family(width=4), "wider than the domain"),
        (METRES | {"medium": {"speed": 2000}} | family(width=0.02), "misses the grid's points"),
        (family(type="ring", radius=8), "wholly outside"),
        ({"families": [{"type": "random_field", "cutoff": 21}]}, "aliased; use at most 20"),
        ({"medium": {"speed": {"type": "maze", "range": [1, 2], "rooms": 16}}}, "use at most 15"),
        (METRES | {"medium": {"speed": 2}} | family(width=30), "in the same units"),
        ({"grid": {"shape": [40, 32], "size": [1, 1000]}}, "times as long as it is wide"),
        ({"grid": {"spacing": [1, 2, 3]}}, "a length for each axis"),
        ({"grid": {"size": [1, 1], "spacing": 1}}, "grid.size is given too"),
        ({"receivers": {"positions": [[0, 0]], "relative": True}}, "no shots"),
    ]
]
BAD += [
    (survey(speed=2), "multiply"),
    (survey(speed=2e6), "in the same units"),
    (survey(delay=0), "under way at time 0"),
    (survey([[55, 5], [0, 105]]), "positions[1]: it lies right on a free side, at x = 0"),
    (survey({"line": {"from": [0, 5], "to": [0, 200], "count": 9}}), "line.from: it lies right on a free"),
    (survey([[0, 100]], relative=True), "counted from a shot, it lies outside the domain, at y = 355"),
    (survey([[[5, 5]]] * 3), "3 lists and 2 shots"),
    (survey([[[5, 5]], [[5, 5], [5, 15]]]), "as many positions as the first"),
    (survey(dt=0.02), "use a receivers.dt of at most 0.0133"),
    (survey(dt=0.004, every=2), "receivers.dt is given too"),
]


def resolved(gen, config, *arguments):
    """The config as a dataset records it, less its folder; and its fingerprint."""
    folder = gen.dataset(config, *arguments)
    recorded = json.loads((folder / "config.json").read_text())
    del recorded["output"]["directory"]
    with h5py.File(shards(folder)[0]) as shard:
        return recorded, shard.attrs["fingerprint"]


@pytest.mark.parametrize(("config", "words"), BAD, ids=[words for _, words in BAD])
def test_a_bad_config_gets_one_message_and_writes_nothing(gen, config, words):
    path = gen.write(config)
    done = gen.run("--config", path.name, status=2)
    assert done.stderr.startswith(f"gen: {path.name}")
    assert words in done.stderr
    assert done.stderr.count("\n") == 1
    assert list(gen.folder.iterdir()) == [path]


CLEAN = json.dumps(
    small_config(samples=10, description="é // #", solver={"scheme": "leapfrog"}),
    indent=1,
    ensure_ascii=False,
)
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr-and-comments": CLEAN.replace("\n", ' // it\'s "so"\r'),
    "comments": "/* a\n * b */" + CLEAN.replace("\n", " # [\n") + "// end",
    "trailing-commas": CLEAN.replace("32\n", "32,\n").replace("\n}", ", /* */\n}"),
    "whole-floats": CLEAN.replace(": 10", ": 1e1").replace(": 20", ": 20.0"),
    "letter-case": CLEAN.replace("point", "Point")
    .replace("leapfrog", "LEAPFROG")
    .replace("uniform", "Uniform")
    .replace("grid", "Grid"),
    "no-break-spaces": CLEAN.replace("\n ", "\n\u00a0"),
    "key-order": json.dumps(json.loads(CLEAN), sort_keys=True),
    "schema": CLEAN.replace("{", '{"$schema": "x.json",', 1),
}


def test_a_config_reads_the_same_however_it_was_saved(gen):
    unfinished = ["--set", "output.samples_per_shard=5", "--task", "0/2"]  # which spares the preview
    clean = resolved(gen, CLEAN, *unfinished)
    assert [form for form, text in SAVED.items() if resolved(gen, text, *unfinished) != clean] == []


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(
            case, id=case.stem, marks=[] if case.stem.startswith(("auto", "media")) else pytest.mark.heavy
        )
        for case in GOOD
        if "default" not in case.stem
    ],
)
def test_the_recorded_config_is_valid_and_means_the_same(gen, case):
    unfinished = ["--task", "0/3"]  # which spares the preview
    recorded, fingerprint = resolved(
        gen, case.read_text(), "--set", "output.samples_per_shard=1", *unfinished
    )
    assert resolved(gen, recorded, *unfinished) == (recorded, fingerprint)
    VALIDATOR.validate(recorded)


def test_defaults_are_recorded(gen):
    recorded, _ = resolved(gen, {"samples": 1, "seed": 2**53 - 1, "families": [{"type": "point"}]})
    assert recorded["seed"] == 2**53 - 1
    assert recorded["grid"] == {"shape": [501, 501], "spacing": 1 / 501}
    assert (recorded["equation"], recorded["boundary"]) == ("acoustic", "periodic")
    assert recorded["medium"] == {"speed": 1, "density": 1, "sampling": "point"}
    assert recorded["time"] == {"end": pytest.approx(0.4375, rel=1e-15), "courant": 0.625, "frames": 2}
    assert recorded["solver"] == {
        "tolerance": 0.001,
        "scheme": "auto",
        "order": 2,
        "engine": "auto",
        "precision": "float32",
        "refine": 1,
    }
    assert recorded["output"]["samples_per_shard"] == 256


SURVEY = {
    "shots": {
        "positions": [[0.2, 0.2]],
        "wavelet": {"type": "burst", "frequency": 2, "cycles": 2, "delay": 0.1},
    },
    "receivers": {"positions": [[0.6, 0.3]]},
}


@pytest.mark.parametrize(
    ("changes", "time", "tolerance"),
    [
        (
            {"grid": {"shape": [16, 32], "spacing": 0.05}, "medium": {"speed": {"uniform": [1, 4]}}},
            {"end": 0.175},
            1e-3,
        ),
        ({"medium": {"speed": LAYERS}}, {"end": 0.21875}, 1e-2),
        ({"medium": {"density": LAYERS}}, {"end": 0.4375}, 1e-2),
        (
            {"medium": {"speed": {"type": "random_field", "range": [1, 2], "cutoff": 2}}},
            {"end": 0.21875},
            1e-3,
        ),
        ({"equation": {"type": "advection", "velocity": [3, {"uniform": [-4, 1]}]}}, {"end": 0.0875}, 1e-3),
        (HEAT, {"steps": 350}, 1e-3),
        # The diagonal of 1.25 at a speed of 2, after a wavelet that ends at 1.1.
        (SURVEY | {"medium": {"speed": {"uniform": [2, 3]}}}, {"end": 1.725}, 1e-3),
    ],
    ids=["oblong", "sharp speed", "sharp density", "smooth speed", "advection", "heat", "survey"],
)
def test_the_default_end_and_tolerance_follow_the_physics_and_read_back(gen, changes, time, tolerance):
    config = (
        {"samples": 1, "grid": {"shape": [32, 24]}}
        | changes
        | ({} if "shots" in changes else family(width=0.15))
    )
    recorded, fingerprint = resolved(gen, config)
    assert {key: recorded["time"][key] for key in {"end", "steps"} & set(recorded["time"])} == pytest.approx(
        time
    )
    assert recorded["solver"]["tolerance"] == tolerance
    assert resolved(gen, recorded) == (recorded, fingerprint)


def test_what_changes_no_data_leaves_the_fingerprint(gen):
    same = small_config(
        samples={"train": 2, "test": 1}, description="other", boundary={"x": ["periodic"] * 2}
    )
    same |= {"equation": {"type": "acoustic"}, "output": {"directory": "elsewhere"}}
    same |= {"solver": {"refine": 1}, "medium": {"sampling": "point"}}
    assert resolved(gen, same)[1] == resolved(gen, small_config())[1]
    assert resolved(gen, small_config(solver={"engine": "stencil"}))[1] != resolved(gen, same)[1]
    walled = [{"x": "wall"}, {"all": "wall", "y": "periodic"}, {"y": "periodic", "x": ["wall", "wall"]}]
    assert len({resolved(gen, small_config(boundary=form))[1] for form in walled}) == 1


RICH = small_config(
    samples=3,
    grid={"shape": [24, 20]},
    solver={"scheme": "verlet"},
    boundary={"x": "periodic", "y": "wall"},
    medium={"speed": dict(LAYERS), "density": {"type": "inclusions", "range": [1, 2]}},
    families=[
        {
            "type": "mixture",
            "parts": [
                {"type": "point", "width": 0.1},
                {"type": "front"},
                {"type": "ring"},
                {"type": "random_field"},
            ],
        }
    ],
)
CHANGES = """
    seed=1 grid.spacing=0.03 boundary.x=free boundary.y=open time.steps=21 time.courant=0.5
    time.dt=0.005 solver.scheme=auto solver.scheme=chebyshev solver.refine=2 medium.sampling=average
    solver.scheme=leapfrog solver.order=4 solver.precision=float64 output.mantissa_bits=9
    output.dtype=float16 medium.speed.range=[1,3] medium.speed.count=9 medium.speed.axis=y
    medium.speed.tilt=40 medium.speed.curvature=0.3 medium.density.range=[1,3] medium.density.count=9
    medium.density.size=0.4 medium.density.background=1 0.count=2 0.position=[0,0] 0.width=0.2
    0.amplitude=2 1.angle=0 1.normal=[0,1] 1.max_winding=5 1.travel=forward 2.radius=0.3 3.slope=0
    3.cutoff=3 3.amplitude=2
"""


@pytest.mark.heavy
def test_every_physical_key_changes_the_output_and_the_fingerprint(gen):
    seen = {}
    for change in ["name=waves", *CHANGES.split()]:
        folder = gen.samples(RICH, "--set", ("families.0.parts." if change[0].isdigit() else "") + change)
        with h5py.File(shards(folder)[0]) as shard:
            for sign in (shard["target"][...].tobytes(), shard.attrs["fingerprint"]):
                assert seen.setdefault(sign, change) == change


def test_set_edits_the_config_before_it_is_read(gen):
    settings = [
        "samples.test=2",
        "families[0].width=0.2",
        "families.0.name=a #b/c",
        "time.steps=null",
        "time.end=0.1",
    ]
    settings += ["equation.diffusivity=2", 'grid={"shape": [16, 12]}', "boundary.x=fixed"]
    config = small_config(equation="heat", boundary="wall")
    edited = copy.deepcopy(config) | {
        "samples": {"train": 4, "test": 2},
        "time": {"end": 0.1},
        "equation": {"type": "heat", "diffusivity": 2},
        "grid": {"shape": [16, 12]},
        "boundary": {"x": "fixed", "y": "wall"},
    }
    edited["families"][0] |= {"width": 0.2, "name": "a #b/c"}
    assert resolved(gen, config, *[f"--set={setting}" for setting in settings]) == resolved(gen, edited)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("seed", "key.path=VALUE"),
        ("=1", "name a key"),
        ("sed=1", "--set: sed"),
        ("families.3.width=1", "list of 1"),
        ("time.steps.x=1", "plain value"),
        ("time.steps=many", "whole number"),
        ("time.end=0.5", "--set 'time.steps=null'"),
    ],
)
def test_a_bad_setting_is_refused(gen, setting, words):
    assert words in gen.run("--config", gen.write(small_config()), "--set", setting, status=2).stderr


def test_an_end_time_is_landed_on_with_whole_frames(gen):
    folder = gen.dataset(small_config(time={"end": 0.4, "frames": 5}))
    with h5py.File(shards(folder)[0]) as shard:
        assert shard.attrs["steps"] == 28  # 25.6 steps of the longest dt, up to a multiple of 4
        assert shard["dimensions/time"][...] == pytest.approx(np.linspace(0, 0.4, 5), rel=1e-15)
    assert read(folder, "t0_fields/pressure").shape == (4, 5, 40, 32)


def test_the_schema_is_current_and_describes_every_key(gen):
    printed = gen.run("schema").stdout
    assert printed == SCHEMA.read_text(), "run: build/gen schema > schemas/ensemble.schema.json"
    jsonschema.Draft202012Validator.check_schema(json.loads(printed))
    keys = []
    json.loads(printed, object_hook=lambda node: keys.extend(node.get("properties", {}).items()) or node)
    assert all(key["description"] for _, key in keys)


def test_the_manuals_tables_are_current_and_name_every_key(gen):
    printed = gen.run("schema").stdout
    made = subprocess.check_output([sys.executable, ROOT / "docs/keys.py"], input=printed, text=True)
    assert made == (ROOT / "docs/keys.md").read_text(), (
        "run: build/gen schema | python3 docs/keys.py > docs/keys.md"
    )
    names = set()
    json.loads(printed, object_hook=lambda node: names.update(node.get("properties", {})) or node)
    manual = made + (ROOT / "docs/config.md").read_text()
    assert [name for name in names if f"{name}`" not in manual and f'"{name}"' not in manual] == []


@pytest.mark.parametrize(
    "changes", [{"sed": 1}, family(angle=3), family(count={"uniform": [1, 2]}), {"boundary": "soft"}]
)
def test_the_schema_catches_mistakes(changes):
    with pytest.raises(jsonschema.ValidationError):
        VALIDATOR.validate(small_config(**changes))


def test_the_schema_takes_shots_with_families_or_without():
    shots = {"positions": [[0.5, 0.5]], "wavelet": {"type": "ricker", "frequency": 5}}
    VALIDATOR.validate({"samples": 1, "shots": shots})
    VALIDATOR.validate({"samples": 1, "shots": shots, "families": [{"medium": {"speed": 2}}]})
    assert not VALIDATOR.is_valid({"samples": 1})
