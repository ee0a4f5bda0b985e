"""Whatever may take long says what it is doing."""

import json
import os
import pty

import pytest
from support.storage import Job, preload, tiny

SLOW_LABELS = tiny(1, medium={"speed": {"type": "inclusions", "range": [1, 2]}}, time={"steps": 10**6})


def shows(job, words, *arguments, env=None):
    """Run on a terminal until it shows these words. Reading fails if the run ends first."""
    screen, terminal = pty.openpty()
    process = job.start_command(*arguments, stderr=terminal, env={"TERM": "xterm"} | (env or {}))
    os.close(terminal)
    shown = ""
    try:
        while words not in shown:
            shown += os.read(screen, 4096).decode()
    finally:
        process.kill()
        process.wait()
        os.close(screen)
    return shown


def test_plan_shows_the_label_error(gen):
    job = Job(gen, SLOW_LABELS)
    assert "\rmeasuring" in shows(job, "the label error: 0/1", "plan", "--config", job.config)


def test_preview_shows_its_solving(gen):
    job = Job(gen, tiny(time={"steps": 10**9}))
    assert "\rsolving" in shows(
        job, "the preview's samples", "preview", "--config", job.config, "--png=a.png"
    )


def test_frames_and_bench_show_their_solving(gen):
    job = Job(gen, tiny(time={"steps": 10**9}))
    assert "\rsolving" in shows(job, "the frames", "frames", "--config", job.config, "--output", job.folder)
    assert "\rtiming" in shows(job, "whole samples", "bench", "--config", job.config)


@pytest.mark.heavy
def test_a_run_shows_the_label_error(gen):
    job = Job(gen, SLOW_LABELS)
    assert "\rmeasuring" in shows(job, "the label error: 0/", *job.arguments())


def test_a_run_shows_the_preview(gen):
    job = Job(gen, tiny())
    stuck = job.fault("rename", "hang", where="/preview.png")
    assert "\rdrawing" in shows(job, "the preview", *job.arguments(), env=stuck)


def test_verify_shows_how_far_it_has_read(gen):
    job = Job(gen, tiny(6, 2))
    job.run()
    stuck = preload(FOLDER=job.shard(2), CALL="open", ACTION="hang")
    assert "\rreading the shards" in shows(job, "4/6 samples", "verify", job.folder, "--threads=1", env=stuck)


@pytest.mark.heavy
def test_a_log_gets_a_plain_line_even_before_the_config_is_read(gen):
    job = Job(gen, tiny())
    os.mkfifo(gen.folder / "slow.json")
    process = job.start_command("plan", "--config", gen.folder / "slow.json")
    line = process.stderr.readline()
    process.kill()
    process.communicate()
    assert line.startswith("reading the config") and line.endswith("so far\n")


@pytest.mark.heavy
def test_plan_solves_only_the_start_of_a_sample_that_would_take_minutes(gen):
    config = tiny(4, grid={"shape": [16] * 3}, boundary="open", time={"steps": 100_000})
    config["families"] = [{"type": "point", "width": 0.2}]
    plan = json.loads(gen.run("plan", "--config", gen.write(config), "--json", "--threads=1").stdout)
    assert plan["steps"] == 100_000 and plan["seconds"] > 0 and plan["label_error"] is None
