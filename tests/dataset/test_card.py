"""README.md: people's words survive as text, and its facts are true and never go stale unannounced."""

import json
import os

import pytest
from support import read
from support.exports import EMITTERS, HOSTILE, SURVEY, header, snippets
from support.package import same_bits
from support.storage import Job, contents, shard_contents, tiny

FRONT_MATTER, NOTE = "---\nlicense: cc-by-4.0\n---\n", "\n## Citation\n\nMy own note.\n"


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


def test_text_around_the_card_stays_in_place_while_the_facts_change(job):
    edit(job, lambda card: FRONT_MATTER + card + NOTE)
    for count in (6, 8):
        assert "README" not in job.run(f"--set=samples.train={count}").stderr
        wanted = FRONT_MATTER + fresh_card(job, f"--set=samples.train={count}") + NOTE
        assert cards(job.folder) == {"README.md": wanted} and f"{count + 1} samples of" in wanted


def test_an_untouched_card_is_replaced_after_a_repair_too(job):
    os.truncate(job.shard(0), 100)
    job.verify("--repair", status=1)
    assert "README" not in job.run("--set=samples.train=6").stderr
    assert cards(job.folder) == {"README.md": fresh_card(job, "--set=samples.train=6")}


def test_a_repair_keeps_a_note(job):
    edit(job, lambda card: card + NOTE)
    os.truncate(job.shard(0), 100)
    job.verify("--repair", status=1)
    job.run()
    assert cards(job.folder) == {"README.md": fresh_card(job) + NOTE}


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card.replace("## Problem", NOTE + "## Problem"),
        lambda card: card.replace("4 samples of ", "5 samples of "),
        pytest.param(lambda card: NOTE, marks=pytest.mark.heavy),
    ],
    ids=["inside", "one digit", "rewritten"],
)
def test_an_edited_card_stays_and_the_current_one_goes_beside_it(job, change):
    mine = edit(job, change)
    assert "README.generated.md" in job.run("--set=samples.train=6", "--quiet").stderr
    current = fresh_card(job, "--set=samples.train=6")
    assert cards(job.folder) == {"README.md": mine, "README.generated.md": current}
    assert "out of date" in job.verify()
    (job.folder / "README.generated.md").unlink()
    assert "README" not in job.verify()


@pytest.mark.heavy
def test_an_edited_spare_card_is_kept_and_a_bare_one_goes_when_it_is_not_needed(job):
    edit(job, lambda card: NOTE)
    job.run("--set=samples.train=4")
    spare = edit(job, lambda card: card.replace("## Problem", "## Mine"), "README.generated.md")
    assert "README.edited.md" in job.run("--set=samples.train=6").stderr
    (job.folder / "README.md").unlink()
    job.run("--set=samples.train=6")
    current = fresh_card(job, "--set=samples.train=6")
    assert cards(job.folder) == {"README.md": current, "README.edited.md": spare}


def test_overwrite_keeps_each_edited_card_under_another_name(job):
    kept = {}
    for seed, name in enumerate(["README.edited.md", "README.edited.2.md"], 1):
        kept[name] = edit(job, lambda card: card + NOTE)
        assert name in job.run(f"--set=seed={seed}", "--overwrite", "--quiet").stderr
    assert cards(job.folder) == kept | {"README.md": fresh_card(job, "--set=seed=2")}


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


@pytest.mark.parametrize("added", [True, False], ids=["put above", "edited"])
def test_a_users_header_stays_the_only_one_while_the_card_follows_the_config(gen, added):
    job = Job(gen, tiny(license="mit"))
    job.run()
    text = edit(job, lambda card: FRONT_MATTER + card if added else card.replace('"mit"', "cc-by-4.0"))
    mine = FRONT_MATTER if added else text[: text.index("# waves")]
    assert "header that you wrote or edited" in job.run("--set=samples=6").stderr
    fresh = fresh_card(job, "--set=samples=6")
    assert cards(job.folder) == {"README.md": mine + fresh[fresh.index("# waves") :]}


def test_the_header_stays_above_a_users_note(gen):
    job = Job(gen, tiny(license="mit"))
    job.run()
    edit(job, lambda card: NOTE + card)
    job.run("--set=license=cc0-1.0")
    assert cards(job.folder) == {
        "README.md": fresh_card(job, "--set=license=cc0-1.0").replace("# waves", NOTE + "# waves")
    }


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
                "traces of 3 x 31 x 4 values",
                "| Target channels | `traces` |",
                "distance of the traces from",
            ],
            ["nitial condition", "frame", "WellDataset", "Families"],
        ),
        (
            EMITTERS,
            [
                "first frame does not show an emitter",
                "traces of 1 x 11 x 4 values",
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
