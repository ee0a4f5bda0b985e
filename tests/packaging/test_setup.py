"""Set-up's routes to a missing library, with stand-ins for apt, dnf, sudo, conda and curl."""

import hashlib
import os
import shutil
import tarfile

import pytest
from support import ROOT
from support.stand_ins import Machine

pytestmark = pytest.mark.heavy

SCRIPTS = "packaging"
DNF = "dnf install -y --setopt=strict=0"


@pytest.fixture
def machine(tmp_path):
    if not (ROOT / SCRIPTS).is_dir():
        pytest.skip("a `make dist` folder has no set-up")
    if (ROOT / ".deps/include").exists():
        pytest.skip("some libraries are in .deps; these tests hide the system's")

    def make(**kind):
        checkout = tmp_path / "a checkout"
        shutil.copytree(ROOT / SCRIPTS, checkout / SCRIPTS)
        env = {name: value for name, value in os.environ.items() if name != "INSTALLER"}
        return Machine(tmp_path, checkout, env, **kind)

    return make


def set_up(machine, *options, status=0):
    done = machine.run(f"{SCRIPTS}/setup", *options, "build")
    assert done.returncode == status, done.stdout
    return done.stdout


def serve_releases(machine):
    """Make archives that are laid out as the real ones, pin them, and have curl hand them out."""
    trees = {name: machine.folder / name for name in ("cJSON", "Random123")}
    machine.copy_random123(trees["Random123"] / "include")
    trees["cJSON"].mkdir()
    (trees["cJSON"] / "cJSON.h").write_text("int cJSON_Parse(void);\n")
    (trees["cJSON"] / "cJSON.c").write_text("int cJSON_Parse(void) { return 0; }\n")
    rows = []
    for name, tree in trees.items():
        (tree / "LICENSE").write_text(f"The terms of {name}\n")
        archive = tree.with_suffix(".tar.gz")
        with tarfile.open(archive, "w:gz") as file:
            file.add(tree, f"{name}-1.0")
        rows.append(f"{name} {hashlib.sha256(archive.read_bytes()).hexdigest()} {archive}\n")
    (machine.checkout / SCRIPTS / "upstream.txt").write_text("".join(rows))
    machine.stand_in("curl", 'while [ "$1" != --output ]; do shift; done; cp "$3" "$2"')


def test_what_is_there_is_used(machine):
    host = machine()
    assert set_up(host, "--local") == "" and host.calls() == []
    assert not (host.checkout / ".deps").exists()


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ({"root": True}, "apt-get update && apt-get install -y libhdf5-dev pkgconf libcjson-dev libcjson1"),
        ({"root": False}, "sudo apt-get update && sudo apt-get install -y libhdf5-dev pkgconf libcjson-dev"),
        ({"root": False, "apt": False}, f"&& sudo crb enable && sudo {DNF} hdf5-devel cjson-devel"),
    ],
)
def test_a_local_set_up_stops_with_one_command_and_calls_no_installer(machine, kind, command):
    host = machine(**kind)
    host.env["INSTALLER"] = "apt"
    host.hide("HDF5")
    host.hide("cJSON")
    assert command in set_up(host, "--local", status=1).splitlines()[-1]
    assert host.calls() == []


@pytest.mark.heavy
def test_apts_packages_are_unpacked_even_where_it_has_no_lists(machine):
    host = machine()
    host.serve_random123_by_apt(condition="grep -q Dir::State::Lists apt.conf")
    host.hide("Random123")
    set_up(host, "--local")
    download = "apt-get -qq -c apt.conf download librandom123-dev"
    assert host.calls() == [download, "apt-get -qq -c apt.conf update", download]


@pytest.mark.heavy
def test_conda_keeps_to_the_checkout(machine):
    host = machine()
    host.hide("HDF5")
    host.stand_in("micromamba", 'echo "cache: $CONDA_PKGS_DIRS, registered: $CONDA_REGISTER_ENVS"; exit 1')
    deps = host.checkout / ".deps"
    assert f"cache: {deps}/pkgs, registered: false" in set_up(host, "--local", status=1)
    assert host.calls() == [f"micromamba install -q -y -p {deps} --override-channels -c conda-forge hdf5"]


def test_releases_are_built_without_apt_or_root(machine):
    host = machine(root=False, apt=False)
    host.stand_in("sudo", "exit 1", logged=False)
    serve_releases(host)
    host.hide("cJSON")
    host.hide("Random123")
    set_up(host)
    assert [call.split()[0] for call in host.calls()] == ["curl", "curl"]
    licences = {path.read_text() for path in host.checkout.glob(".deps/share/licenses/*/LICENSE")}
    assert licences == {"The terms of cJSON\n", "The terms of Random123\n"}


@pytest.mark.heavy
def test_a_release_can_be_brought_by_hand_and_is_checked(machine):
    host = machine(apt=False)
    serve_releases(host)
    host.stand_in("curl", "exit 6")
    host.hide("cJSON")
    archive = host.checkout / ".deps/archives/cJSON-cJSON.tar.gz"
    assert f"save that address as {archive}" in set_up(host, "--local", status=1)
    shutil.copy(host.folder / "Random123.tar.gz", archive)
    assert "is not the release of cJSON" in set_up(host, "--local", status=1)
    shutil.copy(host.folder / "cJSON.tar.gz", archive)
    set_up(host, "--local")
    assert len(host.calls()) == 1


def test_dnf_installs_what_it_has_and_releases_supply_the_rest(machine):
    host = machine(root=False, apt=False)
    serve_releases(host)
    host.hide("Random123")
    host.stand_in("dnf", f"case $* in *hdf5-devel*) rm '{host.hide('HDF5')}' ;; esac")
    set_up(host)
    assert [call for call in host.calls() if call.startswith("sudo")] == [
        "sudo -n true",
        f"sudo {DNF} -q epel-release dnf-plugins-core",
        "sudo crb enable",
        f"sudo {DNF} -q hdf5-devel Random123-devel",
    ]
    assert (host.checkout / ".deps/include/Random123/philox.h").is_file()


def test_apt_installs_for_root(machine):
    host = machine()
    host.stand_in("apt-get", f"case $* in *install*libcjson-dev*) rm '{host.hide('cJSON')}' ;; esac")
    assert "installing with apt: libcjson-dev libcjson1" in set_up(host)


def test_a_failed_probe_shows_the_compilers_error(machine):
    host = machine()
    host.hide("cJSON", "#include <something_absent.h>")
    assert "something_absent.h" in set_up(host, "--check", status=1)
    assert host.calls() == []


def test_a_parallel_hdf5_is_named_and_nothing_is_installed_over_it(machine):
    host = machine()
    host.hide("HDF5", "#include <absent/mpi.h>")
    said = set_up(host, status=1)
    assert "absent/mpi.h" in said and "CC=mpicc" in said
    assert host.calls() == []
