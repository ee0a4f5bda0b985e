"""The three ways to install the package, each used far from its sources."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from python_support import mixed_config
from support import ROOT

pytestmark = pytest.mark.heavy
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
USE = """
import sys, numpy as np, wavegen
assert wavegen.__file__.startswith(sys.argv[1])
item, batch = wavegen.Dataset("out/waves")[0], next(iter(wavegen.Stream("config.json")))
assert item["y"].any() and np.array_equal(item["y"], batch["y"][0])
assert not {"torch", "jax", "yaml"} & set(sys.modules)
assert all(sys.argv[1] in line for line in open("/proc/self/maps") if "libwavegen" in line)
print(wavegen.__version__)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(objects):
    """A quick build, free of the variables of whichever make runs the tests."""
    dropped = ("MAKE", "MFLAGS", "PYTHONPATH", "WAVEGEN_", "SANITIZE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {"BUILD": str(objects), "CUDA": "0", "CFLAGS": "-O0", "WAVEGEN_SETUP": "0"}


def copy_checkout(folder):
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, folder / name)
    return folder


def install_and_use(requirement, source, env, folder):
    prefix = folder / "installed here"
    run(*PIP, "install", "--no-deps", "--no-build-isolation", "--target", prefix, requirement, env=env)
    shutil.rmtree(source)
    (folder / "config.json").write_text(json.dumps(mixed_config()))
    options = {"cwd": folder, "env": env | {"PYTHONPATH": str(prefix), "BUILD": ""}}
    run(prefix / "bin/gen", "--config", "config.json", **options)
    version = run(sys.executable, "-c", USE, prefix, **options).strip()
    assert version in run(prefix / "bin/gen", "--version", **options)
    assert (prefix / f"wavegen-{version}.dist-info").is_dir() and (prefix / "wavegen/py.typed").is_file()
    assert subprocess.run([prefix / "bin/gen", "--nonsense"], capture_output=True, **options).returncode == 2


def test_from_a_wheel_a_checkout_and_git(tmp_path):
    """One test, so that the later builds can reuse the objects of the first."""
    env = environment(tmp_path / "objects")
    source = copy_checkout(tmp_path / "sdist")
    run(
        sys.executable, "-m", "build", "--no-isolation", cwd=source, env=env
    )  # the wheel comes from the sdist
    (wheel,) = source.glob("dist/wavegen-*-py3-none-linux_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "wavegen/_bundle/licenses/README.md" in archive.namelist()
    install_and_use(wheel, source, env, tmp_path / "1")

    for path in (tmp_path / "objects").rglob("*.o"):
        os.utime(path, (path.stat().st_mtime + 3600,) * 2)
    source = copy_checkout(tmp_path / "a checkout")
    install_and_use(source, source, env, tmp_path / "2")

    source = copy_checkout(tmp_path / "repository")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *command, cwd=source)
    install_and_use(f"git+{source.as_uri()}", source, env, tmp_path / "3")
