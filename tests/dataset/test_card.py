"""The data card, the statistics and the preview: their facts are true, and people's changes survive."""

import json
import os

import pytest
from support import read
from support.exports import EMITTERS, HOSTILE, SURVEY, header, snippets
from support.package import same_bits
from support.storage import Job, contents, shard_contents, tiny

NOTE = "\n## Citation\n\nMy own note.\n"


@pytest.fixture
def job(gen):
    """A finished dataset of 3 train samples and 1 test sample."""
    job = Job(gen, tiny({"train": 3, "test": 1}, 2))
    job.run()
    return job


def cards(folder):
    return {path.name: path.read_text() for path in folder.glob("README*")}


def fresh_card(job, *more):
    return cards(job.gen.dataset(job.config.read_text(), *more))["README.md"]


def edit(job, change, name="README.md"):
    before = (job.folder / name).read_text()
    assert change(before) != before
    (job.folder / name).write_text(change(before))
    return change(before)


@pytest.mark.parametrize(
    "more",
    [["--set=samples.train=6"], ["--set=description=Other words"], ["--set=seed=7", "--overwrite"]],
    ids=["extended", "described", "overwritten"],
)
def test_an_untouched_card_is_replaced_without_a_word(job, more):
    assert "README" not in job.run(*more).stderr
    assert cards(job.folder) == {"README.md": fresh_card(job, *more)}


def test_an_untouched_card_follows_an_edit_of_config_json(job):
    path = job.folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"samples": {"train": 6, "test": 1}}))
    job.gen.run("--config", path, "--output", job.folder)
    assert cards(job.folder) == {"README.md": fresh_card(job, "--set=samples.train=6")}


def test_an_untouched_card_is_replaced_after_a_repair_too(job):
    os.truncate(job.shard(0), 100)
    job.verify("--repair", status=1)
    assert "README" not in job.run("--set=samples.train=6").stderr
    assert cards(job.folder) == {"README.md": fresh_card(job, "--set=samples.train=6")}


SUMMARIES = ["README.md", "stats.yaml", "preview.png"]


def spoil(folder, name):
    """Changes one bit, and returns the bytes."""
    changed = bytearray((folder / name).read_bytes())
    changed[40] ^= 1
    (folder / name).write_bytes(changed)
    return changed


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_changed_file_stays_and_the_current_one_goes_beside_it_until_it_is_moved_away(job, name):
    mine, spare = spoil(job.folder, name), job.folder / name.replace(".", ".generated.")
    for count in (5, 6):
        assert spare.name in job.run(f"--set=samples.train={count}", "--quiet").stderr
    current = (job.gen.dataset(job.config.read_text(), "--set=samples.train=6") / name).read_bytes()
    assert ((job.folder / name).read_bytes(), spare.read_bytes()) == (mine, current)
    (job.folder / name).unlink()
    job.run("--set=samples.train=6")
    assert (job.folder / name).read_bytes() == current and not spare.exists()


def test_overwrite_keeps_each_changed_file_under_another_name(job):
    kept = {}
    for seed, word in enumerate(["edited", "edited.2"], 1):
        kept |= {name.replace(".", f".{word}."): spoil(job.folder, name) for name in SUMMARIES}
        assert f"stats.{word}.yaml" in job.run(f"--set=seed={seed}", "--overwrite", "--quiet").stderr
    assert {path.name: path.read_bytes() for path in job.folder.glob("*.edited.*")} == kept
    assert (job.folder / "README.md").read_text() == fresh_card(job, "--set=seed=2")


def test_the_statistics_owe_nothing_to_the_other_splits(job):
    alone = job.gen.dataset(job.config.read_text(), "--set=samples.test=0")
    assert (alone / "stats.yaml").read_text() == (job.folder / "stats.yaml").read_text()


def test_a_finished_dataset_is_not_touched_for_its_card(job):
    edit(job, lambda card: card + NOTE)
    before = contents(job.folder)
    job.run()
    assert contents(job.folder) == before


def test_a_readme_written_before_the_dataset_is_finished_survives(gen):
    job = Job(gen, tiny())
    job.run("--task", "0/2")
    (job.folder / "README.md").write_text(NOTE)
    job.run()
    assert cards(job.folder) == {"README.md": NOTE, "README.generated.md": fresh_card(job)}


def test_credits_are_added_changed_and_removed_without_touching_a_sample(job):
    before = shard_contents(job.folder)
    for more in (
        ["--set=license=mit"],
        ["--set=authors=A"],
        ['--set=authors=["A", "B"]'],
        ["--set=citation=C"],
        [],
    ):
        assert "README" not in job.run(*more).stderr
        assert cards(job.folder) == {"README.md": fresh_card(job, *more)}
        assert cards(job.folder)["README.md"].startswith("---\n") == bool(more)
    assert shard_contents(job.folder) == before


@pytest.mark.parametrize(
    "text", [HOSTILE, "null", "1e3", " no "], ids=["hostile", "null", "number", "spaces"]
)
def test_credits_stay_text(gen, text):
    credits = {"license": text, "authors": [text, "B"], "citation": text}
    job = Job(gen, tiny(name="true", **credits))
    job.run()
    card = cards(job.folder)["README.md"]
    tags = ["physics", "pde", "simulation", "wavegen"]
    assert header(card) == credits | {"pretty_name": "true", "tags": tags, "viewer": False}
    prose, citation = card.split("Cite it as:\n\n")
    assert "<script" not in prose and "[a](" not in prose
    assert all(line.startswith("    ") for line in citation.split("\n")[:-3])
    job.run("--set=samples=6")
    assert cards(job.folder) == {"README.md": fresh_card(job, "--set=samples=6")}
    assert "README" not in job.run("--set=seed=2", "--overwrite").stderr


@pytest.mark.parametrize(
    ("config", "facts", "falsehoods"),
    [
        (
            SURVEY,
            [
                "4 samples of 2D acoustics, each a medium with the traces of 3 shots at 4 receivers.",
                "| Shots | 3, at (0.3, 0.1 to 0.3), (0.3, 0.4), (0.3, 0.6); drawn for each sample |",
                "| Wavelet w | `ricker`, frequency 2 |",
                "| Receivers | 4, on a line from (0.1, 0.1) to (0.1, 0.6) |",
                "31 times, 0.02 apart, from t = 0 to t = 0.6",
                "`traces`: 3 x 31 x 4 (shot, trace_time, receiver)",
                "| Target channels | `traces` |",
                "distance of the traces from",
            ],
            ["nitial condition", "frame", "WellDataset", "Families"],
        ),
        (
            EMITTERS,
            [
                "first frame does not show an emitter",
                "`traces`: 1 x 11 x 4 (shot, trace_time, receiver)",
                "last frame or of the traces",
            ],
            ["an initial condition", "| Shots"],
        ),
    ],
    ids=["shots", "emitters"],
)
def test_the_card_describes_a_survey_and_how_to_load_it(gen, monkeypatch, config, facts, falsehoods):
    dataset = gen.dataset(config)
    card = cards(dataset)["README.md"].replace("\N{MULTIPLICATION SIGN}", "x")
    assert [fact for fact in facts if fact not in card] == []
    assert [words for words in falsehoods if words in card] == []
    monkeypatch.chdir(dataset)
    for snippet in snippets(dataset):
        exec(snippet, names := {})
        assert same_bits(names["x"], read(dataset, "input")[0]) and same_bits(
            names["y"], read(dataset, "target")[0]
        )
