"""The contact sheet and the data card."""

import json
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest
from PIL import Image
from support import DEVICE, read, shards, small_config, verlet_config
from support.surveys import survey

OUTLINE = [208, 213, 220]
POINT = {"type": "point", "width": 0.1}


def preview(gen, config):
    path = gen.write(config)
    gen.run("preview", "--config", path, "--png", path.with_suffix(".png"), "--device", DEVICE)
    return path.with_suffix(".png")


def panels(path):
    """What is inside each outline on the sheet, in reading order, less the colour bars."""
    with Image.open(path) as image:
        sheet = np.asarray(image).astype(int)
    line = (sheet == OUTLINE).all(axis=-1)
    corners = line[:-3, :-3] & line[:-3, 3:] & line[3:, :-3] & line[:-3, 1:-2] & line[1:-2, :-3]
    found = []
    for top, left in np.argwhere(corners):
        inside = sheet[
            top + 1 : top + line[top:, left].argmin() - 1, left + 1 : left + line[top, left:].argmin() - 1
        ]
        if min(inside.shape[:2]) > 12:
            found.append(inside)
    return found


def likeness(image, values):
    """Correlation of one number a pixel with the cells that the pixels show."""
    rows, columns = (np.arange(m) * n // m for m, n in zip(image.shape, values.shape, strict=True))
    return np.corrcoef(image.ravel(), values[np.ix_(rows, columns)].ravel())[0, 1]


def signed(panel):
    """About the value that the diverging map shows: darkness, with the sign of the hue."""
    return (247 - panel[..., 1]) * np.sign(panel[..., 0] - panel[..., 2] - 1)


def test_the_sheet_shows_each_familys_first_samples(gen):
    families = [POINT, {"type": "front", "width": 0.1}, {"type": "ring", "width": 0.1, "splits": ["test"]}]
    dataset = gen.dataset(small_config(samples={"train": 20, "test": 30}, families=families))
    want = []
    for family, split in enumerate(["train", "train", "test"]):
        chosen = read(dataset, "family", split) == family
        want += [frame for pair in read(dataset, "t0_fields/pressure", split)[chosen][:3] for frame in pair]
    shown = panels(dataset / "preview.png")
    assert len(shown) == 18
    for panel, values in zip(shown, want, strict=True):
        assert panel.shape[0] / panel.shape[1] == pytest.approx(40 / 32, abs=0.01)
        assert likeness(signed(panel), values) > 0.99


def test_the_sheet_shows_the_medium_and_gen_preview_draws_the_same(gen):
    config = small_config(
        samples=1,
        time={"steps": 20, "frames": 5},
        medium={
            "speed": {"type": "random_field", "range": [1, 2], "cutoff": 3},
            "density": {"uniform": [1, 3]},
        },
        output={"fields": ["pressure", "velocity"], "dtype": "float16", "shape": [20, 16]},
    )
    dataset = gen.dataset(config)
    _, last, speed, density = panels(dataset / "preview.png")
    assert likeness(signed(last), read(dataset, "target")[0, 0]) > 0.99
    assert likeness(speed[..., 1], read(dataset, "t0_fields/speed_of_sound")[0]) > 0.99
    assert (density == density[0, 0]).all()
    assert preview(gen, config).read_bytes() == (dataset / "preview.png").read_bytes()


@pytest.mark.heavy
def test_a_large_grid_is_averaged_so_that_nothing_falls_between_pixels(gen):
    cell = np.zeros((900, 900))
    cell[403, 702] = 1
    with h5py.File(gen.folder / "in.h5", "w") as file:
        file["u"] = cell
    config = small_config(samples=1, grid={"shape": [900, 900]}, families=[{"type": "file", "path": "in.h5"}])
    first = signed(panels(preview(gen, config))[0])
    where = np.array(np.unravel_index(first.argmax(), first.shape))
    assert np.abs(where - np.array([403, 702]) * len(first) / 900).max() < 1.5


def test_3d_is_cut_through_the_source(gen):
    source = {"type": "point", "width": 0.1, "position": [0.3, 0.6, 0.125]}
    dataset = gen.dataset(small_config(samples=1, grid={"shape": [32, 32, 32]}, families=[source]))
    for panel, values in zip(
        panels(dataset / "preview.png"), read(dataset, "t0_fields/pressure")[0], strict=True
    ):
        assert likeness(signed(panel), values[:, :, 4]) > 0.99


@pytest.mark.parametrize("shape", [[8, 400], [400, 8]])
def test_a_thin_grid_stays_visible(gen, shape):
    assert len(panels(preview(gen, small_config(samples=1, grid={"shape": shape})))) == 2


def test_a_long_strip_stays_readable(gen):
    medium = {name: {"uniform": [1, 2]} for name in ("speed", "density")}
    shown = panels(preview(gen, small_config(samples=1, grid={"shape": [128, 512]}, medium=medium)))
    assert len(shown) == 4 and all(len(panel) >= 128 and panel.shape[1] >= 512 for panel in shown)


def test_shots_and_receivers_are_drawn_on_the_medium(gen):
    config = survey([[6, 5], [18, 15]], [[3, 16], [20, 2]], medium={"speed": {"uniform": [1, 1.2]}})
    medium, _ = panels(preview(gen, config))
    for colour, places in (([255, 96, 0], "shots"), ([255, 255, 255], "receivers")):
        marked = np.argwhere((medium == colour).all(axis=-1)) * 24 / len(medium)
        distances = np.linalg.norm(marked[:, None] - config[places]["positions"], axis=-1)
        assert distances.min(axis=0).max() < 0.2 and distances.min(axis=1).max() < 0.5


def test_solids_are_grey_in_every_panel(gen):
    medium = {"speed": {"uniform": [1, 2]}, "obstacles": {"type": "maze", "rooms": 2}}
    dataset = gen.dataset(verlet_config(samples=1, medium=medium))
    shown = panels(dataset / "preview.png")
    assert len(shown) == 3
    for panel in shown:
        assert likeness((panel == 140).all(axis=-1), read(dataset, "t0_fields/solid")[0]) > 0.999


def test_many_families_make_a_bounded_sheet(gen):
    families = [POINT | {"name": f"f{i}"} for i in range(1000)]
    assert len(panels(preview(gen, small_config(samples=50000, families=families)))) == 12 * 3 * 2


def test_family_names_are_written_and_never_reach_the_panels(gen):
    names = ["a", "b", "é", "Ω", "ж", "波 🌊", "long\nname " * 100]
    paths = [preview(gen, small_config(samples=1, families=[POINT | {"name": name}])) for name in names]
    assert len({path.read_bytes() for path in paths}) == len(names)
    assert np.array_equal(panels(paths[0]), panels(paths[-1]))


def test_preview_writes_only_its_picture(gen):
    config = gen.write(small_config())
    assert "--png" in gen.run("preview", "--config", config, status=2).stderr
    assert "No space left" in gen.run("preview", "--config", config, "--png=/dev/full", status=1).stderr
    gen.run("preview", "--config", config, "--png=new/sheet.png")
    assert sorted(path.name for path in gen.folder.rglob("*")) == [config.name, "new", "sheet.png"]


@pytest.mark.parametrize("command", ["preview --png=sheet.png", "frames --output=film"])
def test_only_verbose_names_the_kernel(gen, command):
    arguments = [*command.split(), "--config", gen.write(small_config(samples=1))]
    assert "kernel" not in gen.run(*arguments).stderr
    assert "kernel" in gen.run(*arguments, "--verbose").stderr


def test_a_preview_replaces_only_an_unchanged_preview(gen):
    config, path = gen.write(small_config(samples=1)), gen.folder / "sheet"
    path.touch()  # as mktemp does
    for _ in range(2):
        gen.run("preview", "--config", config, "--png", path)
    with Image.open(path) as image:
        image.verify()
    changed = bytearray(path.read_bytes())
    changed[len(changed) // 2] ^= 1
    path.write_bytes(changed)
    for taken in (path, config):
        before = taken.read_bytes()
        assert "another --png" in gen.run("preview", "--config", config, "--png", taken, status=2).stderr
        assert taken.read_bytes() == before


def test_runs_side_by_side_may_write_one_preview(gen):
    config = gen.write(small_config(samples=1))
    command = [gen.program, "preview", "--config", config, "--png=new/sheet.png", "--quiet"]
    runs = [subprocess.Popen(command, cwd=gen.folder) for _ in range(6)]
    assert [run.wait() for run in runs] == [0] * 6
    assert [path.name for path in (gen.folder / "new").iterdir()] == ["sheet.png"]
    assert len(panels(gen.folder / "new/sheet.png")) == 2


def test_the_card_tells_the_facts(gen):
    config = small_config(
        samples={"train": 1200, "test": 30},
        seed=77,
        boundary={"x": "periodic", "y": ["wall", "free"]},
        medium={"speed": {"uniform": [1, 2]}},
        families=[POINT | {"name": "dots", "weight": 3}, {"type": "ring", "width": 0.1}],
        output={"shape": [10, 8]},
    )
    dataset = gen.dataset(config)
    card = (dataset / "README.md").read_text()
    train, test = (np.bincount(read(dataset, "family", split)) for split in ["train", "test"])
    with h5py.File(shards(dataset)[0]) as shard:
        facts = [shard.attrs["fingerprint"], "of the domain's own modes", f"t = {shard['time'][-1]:g}"]
    facts += [
        f"| dots | `point` | 3 | {train[0]} | {test[0]} |\n| ring | `ring` | 1 | {train[1]} | {test[1]} |",
        "1,230 samples of 2D acoustics",
        "40 \N{MULTIPLICATION SIGN} 32",
        "x periodic, y wall and free",
        "1 to 2, one value a sample",
        "`pressure`, `speed_of_sound`",
        "seed 77",
    ]
    assert [fact for fact in facts if fact not in card] == []
    plan = json.loads(gen.run("plan", "--config", dataset / "config.json", "--json").stdout)
    assert float(re.search(r"mean ([\d.e-]+)%", card)[1]) == pytest.approx(100 * plan["label_error"])


def test_the_cards_instructions_work(gen):
    dataset = gen.dataset(small_config(samples={"valid": 2}))
    card = (dataset / "README.md").read_text()
    loading = re.search(r"```python\n(import h5py.*?)```", card, re.DOTALL)[1]
    subprocess.run([sys.executable, "-c", loading + "assert y.shape == (1, 40, 32)"], cwd=dataset, check=True)
    for command in re.findall(r"^gen (.*?) *#", card, re.MULTILINE):
        gen.run(*command.split(), "--quiet", cwd=dataset)
    assert shards(dataset / "again")[0].read_bytes() == shards(dataset)[0].read_bytes()


def test_users_words_stay_text_in_the_card(gen):
    config = small_config(
        name="_a_b_",
        description="    1. <img src=x> & [link](http://x)\n\n# `code`",
        families=[POINT | {"name": "a|b\n*c*"}],
    )
    card = (gen.dataset(config) / "README.md").read_text()
    assert card.startswith(
        "# \\_a_b\\_\n\n1\\. &lt;img src=x&gt; &amp; \\[link\\](http\\://x)  \\# \\`code\\`\n\n"
    )
    assert "\n| a\\|b \\*c\\* | `point` |" in card
