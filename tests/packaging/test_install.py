"""The three ways to install the package, each used far from its sources."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from support import BUILD, ROOT
from support.package import mixed_config
from support.stand_ins import Machine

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


@pytest.fixture
def env(source, tmp_path):
    """For a quick build that is free of whichever make runs the tests, and starts from that one's objects."""
    objects = tmp_path / "objects"
    if "-fsanitize" not in (BUILD / "flags/compile").read_text():
        for path in (*BUILD.glob("obj/kernels/**/*.o"), *BUILD.glob("obj/generator/**/*.o")):
            copy = objects / path.relative_to(BUILD)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
            os.utime(copy, (time.time() + 3600,) * 2)
    dropped = ("MAKE", "MFLAGS", "PYTHONPATH", "WAVEGEN_", "SANITIZE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    env = kept | {"BUILD": str(objects), "CUDA": "0", "CFLAGS": "-O0", "WAVEGEN_SETUP": "0"}
    env["AUDITWHEEL_ZIP_COMPRESSION_LEVEL"] = "0"
    # Flags that are not on record would make every object stale.
    run("make", *(objects / "flags" / kind for kind in ("compile", "link", "cuda")), cwd=source, env=env)
    return env


@pytest.fixture
def source(tmp_path):
    """The files that a clone would hold."""
    if not (ROOT / ".git").exists():
        pytest.skip("the tests are not in a git checkout")
    folder = tmp_path / "a checkout"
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
    assert run(prefix / "bin/gen", "init", "course", **options) == (ROOT / "configs/course.json").read_text()
    version = run(sys.executable, "-c", USE, prefix, **options).strip()
    assert version in run(prefix / "bin/gen", "--version", **options)
    assert (prefix / f"wavegen-{version}.dist-info").is_dir() and (prefix / "wavegen/py.typed").is_file()
    assert (prefix / "wavegen/_bundle/licenses/README.md").is_file()
    about = prefix / f"wavegen-{version}.dist-info"
    assert "License-Expression: BSD-3-Clause" in (about / "METADATA").read_text()
    assert (about / "licenses/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    bundled = [path.name for path in (prefix / "wavegen.libs").iterdir()]
    assert bundled and all(re.search(r"-[0-9a-f]{8}\.", name) for name in bundled)
    assert subprocess.run([prefix / "bin/gen", "--nonsense"], capture_output=True, **options).returncode == 2


def test_a_wheel_built_from_the_sdist(source, env, tmp_path):
    shutil.rmtree(source / ".ci")  # nothing there may be needed
    needed = {path.relative_to(source) for path in source.glob("*/**/*") if path.is_file()}
    needed.add(Path("LICENSE"))
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source, env=env)
    with tarfile.open(*source.glob("dist/*.tar.gz")) as sdist:
        assert needed <= {Path(name.partition("/")[2]) for name in sdist.getnames()}
    (wheel,) = source.glob("dist/wavegen-*-py3-none-linux_*.whl")
    install_and_use(wheel, source, env, tmp_path)


def test_a_git_url(source, env, tmp_path):
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *command, cwd=source)
    install_and_use(f"git+{source.as_uri()}", source, env, tmp_path)


@pytest.mark.parametrize("root", [True, False])
def test_pip_stops_with_a_command_rather_than_change_the_system(source, env, tmp_path, root):
    machine = Machine(tmp_path, source, env | {"WAVEGEN_SETUP": "", "INSTALLER": "apt"}, root=root)
    machine.hide("HDF5")
    done = machine.run(
        *PIP, "install", "--no-deps", "--no-build-isolation", "--target", tmp_path / "to", source
    )
    assert done.returncode and "apt-get install -y libhdf5-dev" in done.stdout
    assert machine.calls() == []


@pytest.mark.endurance
def test_a_checkout_in_which_pip_unpacks_what_it_lacks(source, env, tmp_path):
    machine = Machine(tmp_path, source, env | {"WAVEGEN_SETUP": ""})
    machine.serve_random123_by_apt()
    machine.hide("Random123")
    install_and_use(source, source, machine.env, tmp_path)
    assert machine.calls() == ["apt-get -qq -c apt.conf download librandom123-dev"]
