"""The manual is short, its links lead somewhere, and its configs, commands and programs run."""

import json
import re
import shlex

import h5py
import numpy as np
import pytest
from support import ROOT, read

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": text
    for page in MANUAL
    if page.stem not in ("tutorial", "recipes")  # those are followed from start to end
    for number, text in enumerate(re.findall(r"(?s)```json\n(.*?)```", page.read_text()))
}
START = {"families": [{"type": "point", "width": 0.1}]}


def ground(top, entries):
    """Two flat layers, whose interface lies deeper from entry to entry."""
    depth = np.arange(70)[:, None] * np.ones((entries, 1, 70), "f4")
    numbers = np.arange(entries)[:, None, None]
    return (top * (1 + (0.2 + numbers / 1e4) * (depth > 20 + numbers % 30))).astype("f4")


@pytest.mark.heavy
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_solved_without_a_word(gen, name):
    text = EXAMPLES[name]
    config = json.loads(text if text.startswith("{") else f"{{{text}}}")
    if "samples" not in config:
        config = {"grid": {"shape": [70, 70]}} | ({} if "shots" in config else START) | config
    config["samples"] = {"train": 1, "test": 1}
    np.save(gen.folder / "model1.npy", ground(1500, 4))
    with h5py.File(gen.folder / "rocks.h5", "w") as file:
        if "rocks.h5" in text:
            file["vp"], file["rho"] = ground(1, 1000), ground(2, 1000)
    assert gen.run("--config", gen.write(config), "--output", "out", "--quiet").stderr == ""
    labels = read(gen.folder / "out", "target", "test")
    assert np.isfinite(labels).all() and labels.any()


def test_the_manual_is_short():
    assert 10_000 < sum(len(page.read_text().split()) for page in MANUAL) < 20_000


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    "page", [*MANUAL, ROOT / "tests/README.md", ROOT / "bench/README.md"], ids=lambda p: p.stem
)
def test_links_and_the_paths_of_sources_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / (path or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
    if page in MANUAL:
        for path in re.findall(r"`((?:kernels|generator|tests)/[\w/.]+)`", prose(page)):
            assert (ROOT / path).exists(), path


def test_the_readme_leads_to_every_page():
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in MANUAL[0].read_text()] == []


def follow(gen, text):
    """Save the configs, run gen's commands and then the programs, as a reader would. Gives their names."""
    for name, config in re.findall(r"(?s)`(\w+\.json)`:\n\n```json\n(.*?)```", text):
        (gen.folder / name).write_text(config)
    for command in re.findall(r"(?m)^gen (.*)", "".join(re.findall(r"(?s)```sh\n(.*?)```", text))):
        gen.run(*shlex.split(command))
    names = {}
    for program in re.findall(r"(?s)```python\n(.*?)```", text):
        exec(program, names)
    return names


def recipe(title):
    return (ROOT / "docs/recipes.md").read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]


@pytest.fixture
def reader(gen, monkeypatch):
    for package in ("torch", "matplotlib"):
        pytest.importorskip(package, reason=f"{package} is not installed; `make test-all` installs it")
    monkeypatch.chdir(gen.folder)
    monkeypatch.setenv("MPLBACKEND", "agg")
    return lambda text: follow(gen, text)


@pytest.mark.heavy
class TestAReader:
    def test_follows_the_tutorial(self, reader, gen):
        names = reader((ROOT / "docs/tutorial.md").read_text())
        assert 10 * names["test"].label_error < names["error"].mean() < 0.3
        assert (gen.folder / "first.png").exists() and (gen.folder / "error.png").exists()

    def test_learns_an_operator(self, reader):
        names = reader(recipe("Operator learning"))
        assert names["state"].shape == names["test"]["y"].shape and names["state"].isfinite().all()
        assert len(set(names["batch"]["sample"].tolist())) > 4 and names["test"]["family"].all()

    def test_inverts_a_survey(self, reader):
        misfits = reader(recipe("Seismic inversion"))["misfits"]
        assert misfits[-1] < 0.7 * misfits[0]

    def test_isolates_echoes(self, reader):
        names = reader(recipe("Ultrasound"))
        assert 0.001 < np.linalg.norm(names["echoes"]) / np.linalg.norm(names["pairs"]["y"]) < 0.2

    def test_compares_resolutions(self, reader):
        names = reader(recipe("Several resolutions"))
        assert names["difference"] < 0.01 * abs(names["coarse"]["y"]).max()

    def test_differentiates(self, reader):
        pytest.importorskip("jax", reason="jax is not installed; `make test-all` installs it")
        names = reader((ROOT / "docs/solver.md").read_text())
        by_torch = names["c"].grad.numpy()
        assert np.linalg.norm(names["gradient"] - by_torch) < 1e-3 * np.linalg.norm(by_torch)
