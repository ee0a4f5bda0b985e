"""generate, preset, plan and preview, and the notebooks that use them."""

import base64
import io
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import wavegen
from PIL import Image
from support import ROOT, read, small_config
from support.package import python_environment, same_bits

EXAMPLES = ROOT / "python/examples"
# Far more than could be solved while a test waits.
ENDLESS = small_config(
    samples=10**4,
    time={"steps": 10**4},
    solver={"scheme": "verlet"},
    output={"samples_per_shard": 1, "shape": [4, 4]},
)


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.json")), ids=lambda path: path.stem)
def test_a_preset_is_its_file(path):
    lines = [line for line in path.read_text().splitlines() if not line.lstrip().startswith("//")]
    no_schema = {"$schema": None}
    assert wavegen.preset(path.stem) | no_schema == json.loads("".join(lines)) | no_schema


def test_an_unknown_preset_lists_the_others():
    with pytest.raises(wavegen.ConfigError, match=r"unknown preset.*course"):
        wavegen.preset("--help")


def test_generate_gives_what_gen_does(gen, capsys, monkeypatch):
    monkeypatch.chdir(gen.folder)
    data = wavegen.generate(small_config(), gen.folder / "--my data", overrides={"seed": 3}, device="cpu")
    assert "wrote 4 samples" in capsys.readouterr().err
    assert same_bits(data[:]["y"], read(gen.samples(small_config(seed=3)), "target"))
    with pytest.raises(wavegen.ConfigError, match="overwrite"):
        wavegen.generate(small_config(), "--my data")
    config = gen.write(small_config(samples={"test": 2}, output={"directory": "--my data"}))
    assert len(wavegen.generate(config, overwrite=True, quiet=True)) == 2
    assert capsys.readouterr().err == ""
    with pytest.raises(wavegen.GenError, match="overflows float16"):
        wavegen.generate(config, "large", overrides={"output.dtype": "float16", "families.0.amplitude": 1e6})


def test_a_tilde_is_the_home_folder_in_arguments_and_a_name_in_a_config(gen, monkeypatch):
    monkeypatch.chdir(gen.folder)
    monkeypatch.setenv("HOME", str(home := gen.folder / "home"))
    home.mkdir()
    (home / "c.json").write_text(json.dumps(small_config()))
    assert wavegen.generate("~/c.json", "~/data", quiet=True).directory == home / "data"
    assert len(wavegen.Stream("~/c.json")) == 4 and not os.path.exists("~")
    assert len(wavegen.generate(small_config(samples=2, output={"directory": "~/data"}), quiet=True)) == 2


def test_a_dicts_errors_name_no_file():
    with pytest.raises(wavegen.ConfigError, match=r"^config:1: .*seed"):
        wavegen.plan(small_config(seed="x"))


def test_plan_and_preview_give_what_gen_does(gen):
    path = gen.write(small_config())
    plan, want = wavegen.plan(small_config()), json.loads(gen.run("plan", "--config", path, "--json").stdout)
    assert set(plan) == set(want) and plan["label_error"] == want["label_error"] > 0
    gen.run("preview", "--config", path, "--png", "theirs.png")
    picture = wavegen.preview(small_config())
    picture.save(gen.folder / "ours.png")
    assert (
        picture._repr_png_()
        == (gen.folder / "ours.png").read_bytes()
        == (gen.folder / "theirs.png").read_bytes()
    )


class ImpatientTerminal(io.StringIO):
    """Its user presses Ctrl-C on seeing the bar."""

    def isatty(self):
        return True

    def write(self, text):
        super().write(text)
        if "/10000 samples" in text:
            raise KeyboardInterrupt


def test_the_bar_shows_and_ctrl_c_stops_gen(tmp_path, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr("subprocess.Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    monkeypatch.setattr(sys, "stderr", ImpatientTerminal())
    monkeypatch.setenv("TERM", "xterm")
    with pytest.raises(KeyboardInterrupt):
        wavegen.generate(ENDLESS, tmp_path, device="cpu", threads=1)
    shown = sys.stderr.getvalue()
    assert re.search(r"\r[-#]{10,} .*\d+/10000 samples", shown) and "\x1b" not in shown
    assert [process.returncode for process in started] == [75]
    assert all(path.suffix == ".h5" for path in tmp_path.glob("data/train/*"))


@pytest.mark.parametrize("name", ["course", "inversion"])
def test_a_notebook_is_stored_without_outputs(name):
    cells = json.loads((EXAMPLES / f"{name}.ipynb").read_text())["cells"]
    cells = [cell for cell in cells if cell["cell_type"] == "code"]
    assert cells and not any(cell["outputs"] or cell["execution_count"] for cell in cells)


def run_notebook(name, tmp_path):
    """Gives what it printed, and the number of its pictures."""
    import nbclient
    import nbformat
    from traitlets.config import Config

    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4)
    own = {name: str(tmp_path / name) for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR")}
    # The kernel is this Python, and listens only on socket files in the test's folder.
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    client = nbclient.NotebookClient(
        notebook,
        timeout=300,
        config=Config(KernelManager={"transport": "ipc", "ip": str(tmp_path / "k")}),
        resources={"metadata": {"path": str(tmp_path)}},
    )
    # PyTorch's threads would spin while other tests hold the cores.
    client.execute(env=python_environment(PATH=path, OMP_NUM_THREADS="1", **own))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    pictures = [base64.b64decode(o.data["image/png"]) for o in outputs if "image/png" in o.get("data", {})]
    assert all(np.asarray(Image.open(io.BytesIO(png))).std() > 10 for png in pictures)
    return printed, len(pictures)


@pytest.mark.heavy
def test_the_notebook_trains_a_model(tmp_path):
    printed, pictures = run_notebook("course", tmp_path)
    model, trivial = (
        float(re.search(rf"{name}: (\S+)", printed)[1]) for name in ("the model", "trivial guess")
    )
    assert model < 0.05 and 0.5 < trivial <= 1
    assert "course is complete" in printed and pictures == 2


@pytest.mark.heavy
def test_the_inversion_notebook_refines_its_maps(tmp_path):
    printed, pictures = run_notebook("inversion", tmp_path)
    network, refined = map(float, re.findall(r"Mean error .*: (\d+)", printed))
    assert refined < 0.95 * network < 300 and pictures == 1
