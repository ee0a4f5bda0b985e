"""Whatever may take long says what it is doing."""

import json
import os
import re

import pytest
from support.storage import ENDLESS, SLOW_TO_PLAN, Job, ends, preload, showing, tiny


def shows(job, words, *arguments, env=None):
    with showing(job, words, *arguments, env=env) as process:
        return process.shown


@pytest.mark.parametrize(
    "command", ["", "plan", "bench", "preview --png=a.png", "frames --output=film", "slurm --tasks=1"]
)
def test_every_command_shows_its_planning(gen, command, monkeypatch):
    monkeypatch.chdir(gen.folder)
    job = Job(gen, SLOW_TO_PLAN)
    assert "\rmaking" in shows(job, "the plan: 0/", *command.split(), "--config", job.config)
    assert list(gen.folder.iterdir()) == [job.config]


def test_preview_shows_its_solving(gen):
    job = Job(gen, tiny(**ENDLESS))
    assert "\rsolving" in shows(
        job, "the preview's samples", "preview", "--config", job.config, "--png=a.png"
    )


def test_frames_and_bench_show_their_solving(gen):
    job = Job(gen, tiny(**ENDLESS))
    assert "\rsolving" in shows(job, "the frames", "frames", "--config", job.config, "--output", job.folder)
    assert "\rtiming" in shows(job, "whole samples", "bench", "--config", job.config)


def test_a_run_shows_the_preview(gen):
    job = Job(gen, tiny())
    stuck = job.fault("rename", "hang", where="/preview.png")
    assert "\rdrawing" in shows(job, "the preview", *job.arguments(), env=stuck)


def test_verify_shows_how_far_it_has_read(gen):
    job = Job(gen, tiny(6, 2))
    job.run()
    stuck = preload(FOLDER=job.shard(2), CALL="open", ACTION="hang")
    assert "\rreading the shards" in shows(job, "4/6 samples", "verify", job.folder, "--threads=1", env=stuck)


def test_an_export_counts_its_images(gen):
    job = Job(gen, tiny())
    job.run()
    images = gen.folder / "images"
    stuck = preload(FOLDER=images / "train/00001_input.png", CALL="rename", ACTION="hang")
    assert "\rwriting" in shows(
        job, "3/8 images", "export", job.folder, "--output", images, "--threads=1", env=stuck
    )


def test_a_run_says_only_what_it_wrote_and_its_label_error(gen):
    lines = Job(gen, tiny()).run().stderr.splitlines()
    wrote, label_error, complete = (line for line in lines if not line.startswith("progress: "))
    assert wrote.startswith("wrote 4 samples in 2 shards") and "/s" not in wrote
    assert label_error.startswith("label error: mean") and complete.endswith("is complete: 4 samples")


def test_another_program_can_follow_the_progress_on_a_pipe(gen):
    job = Job(gen, tiny(10**6, 1000))
    process = job.start("--progress")
    for line in process.stderr:
        stage, done, total = re.fullmatch(
            r"progress: (.*?)(?:: (\d+)/(\d+) samples)?, [ -~]+\n", line
        ).groups()
        if stage == "making samples" and int(done):
            break
    process.terminate()
    ends(process, 75)
    assert int(done) < int(total) == 10**6


@pytest.mark.heavy
def test_a_log_gets_a_plain_line_even_before_the_config_is_read(gen):
    job = Job(gen, tiny())
    os.mkfifo(gen.folder / "slow.json")
    process = job.start_command("plan", "--config", gen.folder / "slow.json")
    line = process.stderr.readline()
    process.kill()
    process.communicate()
    assert line.startswith("progress: reading the config") and line.endswith("so far\n")


@pytest.mark.heavy
def test_plan_solves_only_the_start_of_a_sample_that_would_take_minutes(gen):
    config = tiny(4, grid={"shape": [16] * 3}, boundary="open", **ENDLESS)
    config["families"] = [{"type": "point", "width": 0.2}]
    plan = json.loads(gen.run("plan", "--config", gen.write(config), "--json", "--threads=1").stdout)
    assert plan["steps"] == 10**9 and plan["seconds"] > 0 and plan["label_error"] is None
