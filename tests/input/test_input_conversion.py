"""Text and .npz, which Python reads with NumPy alone; wavelets; and how gen calls on Python."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from support import GEN, read, verlet_config
from support.inputs import assert_refused, family_config, initial, levels, noise

SHAPE = (9, 8)
MODEL = 1500 + levels(4000, *SHAPE) / 4
TIMES = np.arange(40) * 0.02
PULSE = np.exp(-(((TIMES - 0.4) / 0.12) ** 2))


def table(values=MODEL, cell="{}".format, between=",", end="\n"):
    return "".join(between.join(map(cell, row.tolist())) + end for row in values)


def decimal_comma(value):
    return str(value).replace(".", ",")


def test_text_as_people_and_programs_save_it(gen):
    forms = [
        table(),
        table(between=", ", end=",\r\n"),
        table(cell="{:12.4f}".format, between=""),
        table(cell=lambda value: f"{value:.8E}".replace("E", "D"), between=" "),
        table(cell=decimal_comma, between=";"),
        table(cell=decimal_comma, between="\t", end="\r"),
        table(cell=lambda value: f'"{decimal_comma(value)}"'),
        "\ufeffSpeed in m/s,,\n\n# by Zoë\n" + ",".join("abcdefgh") + "\n" + table() + ",,,\n\n",
    ]
    (gen.folder / "models").mkdir()
    for number, text in enumerate(forms):
        (gen.folder / f"models/{number}.csv").write_bytes(text.encode())
    got = initial(gen, "models", samples=len(forms), shape=SHAPE, entries="restart")
    assert np.array_equal(got, [MODEL] * len(forms))


def test_one_column_of_text_takes_a_shape(gen):
    np.savetxt(gen.folder / "a.dat", MODEL.ravel())
    assert np.array_equal(initial(gen, "a.dat", shape=SHAPE, raw_shape=SHAPE)[0], MODEL)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (table(MODEL.astype(int), '"{:,}"'.format), "decimals or thousands"),
        (table(MODEL / 1000, "{:.3f}".format, ";"), "decimals or thousands"),
        (table().replace(str(MODEL[0, 0]), "n/a", 1), '"n/a" in line 1'),
        (table().replace(str(MODEL[3, 0]), "#DIV/0!", 1), '"#DIV/0!" in line 4'),
        (table(cell='"{:,}"'.format), "write a plain number"),
        (table() + "1500,1600\n", "2 numbers in line 10"),
        (table(np.c_[np.arange(9), MODEL]), "numbers of its rows"),
        (table().encode("utf-16"), "UTF-8"),
        (("Modèle\n" + table()).encode("latin-1"), "UTF-8"),
        ("no numbers\n", "no rows of numbers"),
    ],
)
def test_text_that_is_in_doubt_is_refused(gen, content, words):
    (gen.folder / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert_refused(gen, family_config("a.csv", shape=(8, 8), crop="random"), "a.csv", words)


def test_many_archives_under_awkward_names(gen):
    gen.folder /= os.fsdecode(b"caf\xe9 \\n")
    folder = gen.folder / 'Bob\'s "best" é $(model) [1]'
    folder.mkdir(parents=True)
    (gen.folder / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    for number, entry in enumerate(noise(11, *SHAPE)):
        np.savez_compressed(
            folder / f"m{number}.npz", speed=np.asfortranarray(entry), note={"by": "me"}, dx=10
        )
    assert np.array_equal(initial(gen, f"{folder.name}/m*.npz", samples=11, shape=SHAPE), noise(11, *SHAPE))
    assert_refused(gen, family_config(folder.name, dataset="vp"), 'no dataset "vp"; it holds "speed"')


def test_without_python_or_a_library_the_refusal_gives_the_pip_command(gen, monkeypatch):
    (gen.folder / "a.sgy").write_bytes(bytes(4000))
    (gen.folder / "site").mkdir()
    (gen.folder / "site/segyio.py").write_text("raise ModuleNotFoundError(\"No module named 'segyio'\")")
    monkeypatch.setenv("PYTHONPATH", str(gen.folder / "site"))
    assert_refused(gen, family_config("a.sgy"), "'segyio'", "pip install 'wavegen[formats]'")
    monkeypatch.delenv("WAVEGEN_PYTHON")
    monkeypatch.setenv("PATH", str(gen.folder))
    assert_refused(gen, family_config("a.sgy"), "python3 failed", "pip install 'wavegen[formats]'")


def test_a_stopped_run_ends_its_python(gen):
    (gen.folder / "a.csv").write_text(table())
    python = gen.folder / "python"
    python.write_text("#!/bin/sh\necho $$ > started.tmp; mv started.tmp started; exec sleep 600\n")
    python.chmod(0o755)
    command = [GEN, "--config", gen.write(family_config("a.csv")), "--output", "out"]
    with subprocess.Popen(command, cwd=gen.folder, env=os.environ | {"WAVEGEN_PYTHON": str(python)}) as run:
        while not (gen.folder / "started").exists():
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(signal.SIGTERM)
        assert run.wait(60) == 75
    assert not os.path.exists(f"/proc/{(gen.folder / 'started').read_text().strip()}")


# ---- Wavelets


def survey(time_keys=(), **wavelet):
    config = verlet_config(
        samples=1,
        grid={"shape": [16, 16]},
        boundary="wall",
        time={"steps": 40, **dict(time_keys)},
        shots={"positions": [[0.5, 0.5]], "wavelet": {"type": "file", **wavelet}},
        receivers={"positions": [[0.3, 0.6]]},
    )
    del config["families"]
    return config


def test_a_wavelet_reads_what_a_medium_does(gen):
    def traces(**keys):
        return read(gen.dataset(survey({"dt": 0.02}, **keys)), "traces")

    pulse = np.r_[0, 0, PULSE[2:]]
    np.save(gen.folder / "w.npy", pulse)
    pulse.tofile(gen.folder / "w.bin")
    np.savetxt(gen.folder / "seconds.txt", np.c_[TIMES, pulse][2:], header="time value")
    np.savetxt(gen.folder / "ms.txt", np.c_[1000 * TIMES, pulse], delimiter=",")
    np.savetxt(gen.folder / "numbered.txt", np.c_[np.arange(1, 41), pulse])
    want = traces(path="w.npy")
    assert want.any()
    for keys in [
        {"path": "w.bin", "dtype": "f8", "shape": [40]},
        {"path": "seconds.txt"},
        {"path": "ms.txt"},
        {"path": "numbered.txt", "dt": 0.02},
    ]:
        assert np.array_equal(traces(**keys), want)


@pytest.mark.parametrize(
    ("times", "keys", "words"),
    [
        (TIMES, {}, '"dt" is missing'),
        (TIMES, {"dt": 0.01}, "a value every 0.02"),
        (TIMES, {"time_keys": {"dt": 0.01}}, "a value every 0.02"),
        (np.arange(len(TIMES)), {"time_keys": {"dt": 0.01}}, "a value every 1,"),
        (TIMES**2, {"dt": 0.02}, "even times"),
        (np.c_[TIMES, TIMES], {"dt": 0.02}, "one row"),
    ],
)
def test_a_wavelet_whose_step_is_in_doubt_is_refused(gen, times, keys, words):
    np.savetxt(gen.folder / "w.txt", np.c_[times, PULSE])
    assert_refused(gen, survey(path="w.txt", **keys), words)
