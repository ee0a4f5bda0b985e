"""plan.json: a folder is planned once, and all that works on it follows that plan."""

import json
import os
import shutil
import signal

import h5py
import pytest
from support import shards
from support.storage import Job, contents, ends, fresh_contents, identities, paused, tiny

CONFIG = tiny({"train": 4, "valid": 1}, 2)
MARK = 0.0123456  # a label error that no planner would find


def load(path):
    return json.loads(path.read_text())


def edit(path, **changes):
    path.write_text(json.dumps(load(path) | changes))


def fnv(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def replan(folder, **changes):
    """Record another plan, as another planner might have, and return its fingerprint."""
    recorded = load(folder / "plan.json")
    plan = recorded["plan"] | changes
    fingerprint = fnv(recorded["config_hash"] + json.dumps(plan))
    edit(folder / "plan.json", plan=plan, fingerprint=fingerprint, label_error=MARK)
    return fingerprint


def fingerprints(folder):
    found = set()
    for path in shards(folder):
        with h5py.File(path) as shard:
            found.add(shard.attrs["fingerprint"])
    return found


@pytest.fixture
def job(gen):
    return Job(gen, CONFIG)


@pytest.fixture
def begun(job):
    """Its folder has a plan and a config, but no shard."""
    job.run("--task", "7/8")
    assert set(contents(job.folder)) == {"plan.json", "config.json"}
    return job


def test_the_manifest_the_summary_and_python_repeat_the_plan_file(job):
    import wavegen

    said = job.run().stderr
    plan, manifest = load(job.folder / "plan.json"), load(job.folder / "manifest.json")
    del plan["config_hash"]
    assert plan.items() <= manifest.items() and "tolerance" in manifest and "plan.json" in manifest["files"]
    assert wavegen.Dataset(job.folder).label_error == plan["label_error"] > 0
    assert f"label error: mean {100 * plan['label_error']:.3g}%" in said


def test_resumes_extensions_and_repairs_follow_the_recorded_plan(begun):
    folder = begun.folder
    fingerprint = replan(folder, precision="float64")
    recorded = identities(folder)["plan.json"]
    begun.run("--task", "0/2")
    begun.run("--set", "samples.train=7", "--overwrite")
    os.truncate(begun.shard(1), 100)
    begun.verify("--repair", status=1)
    (folder / "config.json").unlink()
    assert "mean 1.23%" in begun.run("--set", "samples.train=7").stderr
    assert "re-solved 8 samples" in begun.verify("--resolve", 8)
    assert fingerprints(folder) == {fingerprint} and identities(folder)["plan.json"] == recorded
    assert load(folder / "manifest.json")["label_error"] == MARK


def test_the_preview_shows_the_label_error(gen, begun):
    edit(begun.folder / "plan.json", label_error=MARK)
    begun.run()
    ours, usual = contents(begun.folder), fresh_contents(gen, CONFIG)
    assert {name for name in ours if ours[name] != usual[name]} == {
        "plan.json",
        "manifest.json",
        "README.md",
        "preview.png",
    }


def test_a_task_that_planned_in_vain_follows_the_first(job):
    late = paused(job.start(env=job.fault("mkdir", "freeze")))
    job.run("--task", "7/8")
    fingerprint = replan(job.folder, precision="float64")
    job.run("--task", "0/2")
    late.send_signal(signal.SIGCONT)
    ends(late)
    assert fingerprints(job.folder) == {fingerprint} and "intact" in job.verify("--resolve", 5)


def test_a_lost_plan_is_not_replaced_by_another(begun):
    replan(begun.folder, precision="float64")
    begun.run("--task", "0/2")
    (begun.folder / "plan.json").unlink()
    before = identities(begun.folder)
    assert "plan.json was lost" in begun.run(status=2).stderr
    assert "plan.json: missing" in begun.verify("--repair", status=1)
    assert identities(begun.folder) == before


def test_a_run_leaves_a_folder_whose_plan_has_changed(job):
    run = paused(job.start(env=job.fault("fsync", "freeze", where="/data/train/.wavegen")))
    replan(job.folder, precision="float64")
    run.send_signal(signal.SIGCONT)
    assert "was replaced" in ends(run, 1) and not job.shard(0).exists()


DAMAGE = {
    "empty": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, 150),
    "vast": lambda path: os.truncate(path, 2**33),
    "nested": lambda path: path.write_text("[" * 60000),
    "a pipe": lambda path: (path.unlink(), os.mkfifo(path)),
    "no plan": lambda path: edit(path, plan=None),
    "an edited number": lambda path: edit(path, plan=load(path)["plan"] | {"dt": 0.123}),
    "a negative error": lambda path: edit(path, label_error=-1),
    "a long method": lambda path: edit(path, label_error_method="x" * 1000),
    "too many cells": lambda path: replan(path.parent, cells=[2**30] * 3),
    "negative cells": lambda path: replan(path.parent, cells=[-1, 8, 0]),
    "a wild radius": lambda path: replan(path.parent, radius=10**6),
    "an unknown method": lambda path: replan(path.parent, method="magic"),
}


@pytest.mark.parametrize(("damage", "is_finished"), [*((damage, False) for damage in DAMAGE), ("cut", True)])
def test_a_damaged_plan_is_named_and_the_advice_mends_it(gen, job, damage, is_finished):
    job.run(*[] if is_finished else ["--task", "0/2"])
    DAMAGE[damage](job.folder / "plan.json")
    before = identities(job.folder)
    assert "plan.json is damaged; remove it" in job.run(status=1).stderr
    assert "plan.json: damaged" in job.verify("--repair", "--resolve", 1, status=1)
    assert identities(job.folder) == before
    (job.folder / "plan.json").unlink()
    job.run()
    assert contents(job.folder) == fresh_contents(gen, CONFIG)


STEPS = {"boundary": {"x": "open"}}
NAMED = {"solver": {"scheme": "verlet"}}


@pytest.mark.parametrize(
    ("changes", "plan", "words"),
    [
        ({}, {"cells": [13, 8, 0]}, "modes are not the grid's"),
        ({}, {"cells": [0, 8, 0]}, "modes are not the grid's"),
        ({}, {"cells": [8, 8, 8]}, "too many axes"),
        (
            {"equation": "heat"},
            {"method": "steps", "cells": [12, 8, 0], "radius": 1, "dt": 0.001},
            "steps do not",
        ),
        (STEPS, {"method": "modes"}, "modes do not"),
        (STEPS, {"cells": [12, 7, 0]}, "too few cells"),
        (STEPS, {"radius": 0}, "radius"),
        (STEPS, {"radius": 5}, "radius"),
        (STEPS, {"band": 40}, "band"),
        (STEPS, {"stride": 9}, "stride"),
        (STEPS, {"layer": [0, 0, 0]}, "layer"),
        (STEPS, {"layer": [16, 16, 0]}, "layer"),
        (STEPS, {"dt": 0}, "step is too short"),
        (STEPS, {"dt": 1}, "step is too long"),
        (NAMED, {"method": "modes"}, "modes do not"),
        (NAMED, {"cells": [24, 16, 0]}, "named scheme"),
    ],
)
def test_a_plan_that_could_not_solve_its_config_is_refused(gen, changes, plan, words):
    job = Job(gen, CONFIG | changes)
    job.run("--task", "7/8")
    replan(job.folder, **plan)
    before = identities(job.folder)
    said = job.run(status=1).stderr
    assert "plan.json is damaged; remove it" in said and words in said
    assert words in job.verify("--resolve", 1, status=1)
    assert identities(job.folder) == before


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_later_revisions_folder_is_read_but_left_alone(gen, job, is_finished):
    job.run()
    later = {"revision": 99, "generator_version": "9.9.9", "plan": {"new": "form"}}
    edit(job.folder / "plan.json", **later)
    edit(job.folder / "manifest.json", **later)
    edit(job.folder / "config.json", new_key=1)
    if not is_finished:
        (job.folder / "manifest.json").unlink()
    before = identities(job.folder)
    assert "wavegen 9.9.9" in job.run(status=2).stderr
    assert "wavegen 9.9.9" in job.verify("--repair", status=2)
    assert ".h5" not in job.verify(status=0 if is_finished else 1)
    gen.run("export", job.folder, "--format", "npy", "--output", "out")
    assert identities(job.folder) == before
    job.run("--overwrite")
    assert contents(job.folder) == fresh_contents(gen, CONFIG) | contents(job.folder, "*.edited.json")


def test_a_new_folder_too_is_exported_without_its_config(gen, job):
    job.run()
    gen.run("export", job.folder, "--format", "npy", "--output", "first")
    edit(job.folder / "config.json", unknown=1)
    gen.run("export", job.folder, "--format", "npy", "--output", "second")
    assert contents(gen.folder / "first", "*.npy") == contents(gen.folder / "second", "*.npy") != {}
    said = job.verify(status=1)
    assert "config.json" in said and ".h5" not in said


def test_another_dataset_is_refused_before_a_device_is_sought_for_planning(job):
    job.run()
    assert "seed is 5" in job.run("--set", "seed=5", "--device", "cuda:31", status=2).stderr


def test_a_plan_alone_is_a_folder_that_was_being_entered(gen, begun):
    (begun.folder / "config.json").unlink()
    other = Job(gen, CONFIG | {"seed": 1}, "other")
    shutil.copytree(begun.folder, other.folder)
    for job in (begun, other):
        job.run()
        assert contents(job.folder) == fresh_contents(gen, job.config.read_text())


def test_the_fingerprint_covers_defaults_but_not_counts_or_texts(gen):
    def config_hash(**changes):
        return load(gen.dataset(CONFIG | changes) / "plan.json")["config_hash"]

    folder = gen.dataset(CONFIG)
    resolved = load(folder / "config.json")
    del resolved["samples"], resolved["output"]["directory"]
    plan = load(folder / "plan.json")
    assert plan["config_hash"] == fnv(f"revision {plan['revision']} {json.dumps(resolved)}")
    assert config_hash(samples=1, seed=0, description="Words", license="mit") == plan["config_hash"]
