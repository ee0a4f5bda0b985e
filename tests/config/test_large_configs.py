"""A config that grows past the size limit as its defaults are filled in is still read back."""

import json

import numpy as np
import pytest
import wavegen
from support import read
from support.storage import Job, tiny

LIMIT = 4 << 20


def assert_reads_back(job):
    job.run()
    recorded = job.folder / "config.json"
    assert job.config.stat().st_size <= LIMIT < recorded.stat().st_size
    job.verify("--resolve", 1)
    job.gen.run("--config", recorded, "--set", "samples=2")
    assert len(wavegen.Dataset(job.folder)) == 2


@pytest.mark.heavy
def test_a_config_at_the_limit_reads_back(gen):
    config = tiny(1, description="")
    assert_reads_back(Job(gen, config | {"description": "x" * (LIMIT - len(json.dumps(config)))}))


@pytest.mark.heavy
@pytest.mark.endurance
def test_17500_families_read_back(gen):
    families = [{"type": "front", "width": 0.3, "name": f"family {number}"} for number in range(17_500)]
    job = Job(gen, tiny(1, families=families))
    assert_reads_back(job)
    batch = next(iter(wavegen.Stream(job.config, batch_size=1, device="cpu")))
    assert np.array_equal(np.asarray(batch["y"])[0], read(job.folder, "target")[0])


def test_a_typed_config_past_the_limit_is_refused(gen):
    job = Job(gen, tiny(description="x" * LIMIT))
    assert "limit of 4 MB" in job.run(status=2).stderr and not job.folder.exists()


@pytest.mark.heavy
def test_a_config_that_would_not_read_back_is_refused_before_anything_is_written(gen):
    filled_in = json.loads((gen.dataset(tiny(1)) / "config.json").read_text())
    text = json.dumps(
        filled_in | {"description": "\x7f" * (22 << 20)}, ensure_ascii=False
    )  # 6 bytes each, escaped
    job = Job(gen, text.replace("\\u007f", "\x7f"))
    assert "could not be read back" in job.run(status=2).stderr and not job.folder.exists()
