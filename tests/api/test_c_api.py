"""libwavegen as a C program sees it."""

import ctypes
import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
import wavegen
from support import ROOT, distance, read
from support.package import mixed_config, rich_config, same_bits
from wavegen import _native

LIBRARY = _native.library_path()
HEADER = next(ROOT.glob("*/wavegen.h"))  # a `make dist` folder has it in include/
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{HEADER.parent}"]


def tool(variable, default):
    command = shlex.split(os.environ.get(variable) or default)
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return command


def compile_c(source, folder):
    (folder / "program.c").write_text(source)
    link = [f"-L{LIBRARY.parent}", "-lwavegen", "-lm", f"-Wl,-rpath,{LIBRARY.parent}"]
    compiler = tool("CC", "cc")
    subprocess.run(
        [*compiler, "-std=c99", *STRICT, "program.c", *link, "-o", "program"], cwd=folder, check=True
    )
    return folder / "program"


def test_the_documented_example(gen):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)[1]
    program = compile_c(source, gen.folder)
    printed = np.loadtxt(
        subprocess.check_output([program, gen.write(mixed_config())], text=True).splitlines()
    )
    assert printed[:, 0].tolist() == list(range(23))
    assert distance(printed[:, 1], (read(gen.dataset(mixed_config()), "target") ** 2).mean((1, 2, 3))) < 1e-5
    failed = subprocess.run([program, "absent.json"], capture_output=True, text=True)
    assert failed.returncode == 1 and "absent.json" in failed.stderr


def test_the_documented_solver(gen):
    """cos(2 pi c t) at t = 1 / 4."""
    source = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)[-1]
    printed = subprocess.check_output([compile_c(source, gen.folder)], text=True)
    assert list(map(float, printed.split())) == [0, -1]


def test_a_solvers_calls_out_of_order_are_refused():
    library, solver = _native.Library.get(), ctypes.c_void_p()
    text = b'{"grid": {"shape": [8, 8]}, "time": {"steps": 1e11}, "solver": {"scheme": "verlet"}}'
    options = _native.make(library.Options, config_text=text, threads=1)
    assert library.solver_open(options, solver) == _native.OK
    values, batch = np.ones((1, 8, 8), np.float32), ctypes.POINTER(library.Batch)()
    arrays = (library.Input * 2)(library.Input(b"initial", values.ctypes.data, dims=3, shape=values.shape))
    inputs = library.Inputs(ctypes.sizeof(library.Inputs), arrays)
    assert library.solver_start(solver, library.Inputs()) == _native.INVALID and b"size" in library.error()
    for _ in range(2):
        assert library.solver_wait(solver, 0, batch) == _native.INVALID and b"start one" in library.error()
        assert library.solver_start(solver, inputs) == _native.OK
        assert library.solver_start(solver, inputs) == _native.INVALID and b"under way" in library.error()
        assert library.solver_wait(solver, 0.01, batch) == _native.TIMEOUT and not batch
        library.solver_cancel(solver)
    assert library.solver_start(solver, inputs) == _native.OK
    library.solver_close(solver)


@pytest.mark.parametrize("option", ["batch_size", "shuffle"])
def test_a_solver_refuses_a_streams_options(option):
    library = _native.Library.get()
    options = _native.make(library.Options, config_text="{}", **{option: 2})
    assert library.solver_open(options, ctypes.c_void_p()) == _native.INVALID
    assert b"are a stream's" in library.error()


def test_a_stream_like_another_reads_nothing_and_outlives_it(gen):
    values = np.random.default_rng(0).random((4, 24, 20), np.float32)
    np.save(gen.folder / "start.npy", values)
    family = {"type": "file", "path": str(gen.folder / "start.npy")}
    path = gen.write({"samples": 4, "grid": {"shape": [24, 20]}, "families": [family]})
    library, first, second = _native.Library.get(), ctypes.c_void_p(), ctypes.c_void_p()
    options = _native.make(library.Options, config_path=str(path), describe_only=True)
    assert library.stream_open(options, first) == _native.OK
    path.unlink()
    assert library.stream_open(_native.make(library.Options, like=first, start=3), second) == _native.OK
    library.stream_close(first)
    batch = ctypes.POINTER(library.Batch)()
    assert library.stream_next(second, -1, batch) == _native.OK
    assert ctypes.string_at(batch.contents.x.contents.data, values[3].nbytes) == values[3].tobytes()
    library.batch_release(batch)
    assert library.stream_next(second, -1, batch) == _native.END
    library.stream_close(second)


def test_the_documented_windows(gen):
    options = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)[1]
    source = f"""
        #include <stdio.h>
        #include <wavegen.h>
        int main(int argc, char **argv) {{
            wavegen_options options = {{.size = sizeof options, .config_path = argv[argc - 1]}};
            options.batch_size = 6;
            {options}
            wavegen_stream *stream;
            const wavegen_batch *batch;
            if (wavegen_stream_open(&options, &stream) || wavegen_stream_next(stream, -1, &batch)) return 1;
            return batch->frames[1] != 1 || !fwrite(batch->x->data, 4 * 6 * 4 * 40 * 32, 1, stdout);
        }}
    """
    config = rich_config() | {"samples": 24}
    printed = subprocess.check_output([compile_c(source, gen.folder), gen.write(config)])
    frames = read(gen.dataset(config, "--device", "cpu"), "t0_fields/pressure")
    want = np.array([frames[sample, first : first + 4] for sample in (7, 3, 20) for first in (0, 1)])
    assert same_bits(
        np.frombuffer(printed, np.float32), ((want - np.float32(0.01)) / np.float32(0.2)).ravel()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": (0, 6)}, "two of the 6 frames"),
        ({"frames": (0, 1), "stride": 1}, "one pair"),
        ({"window": (2, 0)}, "at least 1"),
        ({"stride": -1}, "at least 1"),
        ({"window": (2**62, 2**62), "stride": 2**62}, "raise time.frames"),
        ({"index_count": 2}, "index_count"),
        ({"scales": [(b"pressure", 0, 1)]}, "lacks the channel velocity_x"),
        ({"scales": [(b"pressure", 0, 1e-60)]}, "std above 0"),
        ({"describe_only": True}, "without describe_only"),
    ],
)
def test_bad_items_are_refused(gen, options, message):
    library, stream = _native.Library.get(), ctypes.c_void_p()
    given = _native.make(library.Options, config_path=str(gen.write(rich_config())), **options)
    status = library.stream_open(given, stream) or library.stream_next(
        stream, 0, ctypes.POINTER(library.Batch)()
    )
    library.stream_close(stream)
    assert status == _native.INVALID and message in library.error().decode()


def test_the_header_is_also_cpp():
    compiler = tool("CXX", "g++")
    subprocess.run([*compiler, *STRICT, "-fsyntax-only", "-xc++", HEADER], check=True)


def test_ctypes_agrees_with_the_header(tmp_path):
    """Each struct's size too, so that no member is left out."""
    structs = {kind.__name__: kind for kind in vars(_native.Library.get()).values() if isinstance(kind, type)}
    del structs["wavegen_python_shard"]  # which is private
    assert len(structs) == HEADER.read_text().count("typedef struct {")
    members = [(name, member) for name, struct in structs.items() for member, _ in struct._fields_]
    lines = "".join(f'printf("%zu\\n", offsetof({name}, {member}));' for name, member in members)
    lines += "".join(f'printf("%zu\\n", sizeof({name}));' for name in structs)
    program = compile_c(f"#include <stdio.h>\n#include <wavegen.h>\nint main(void) {{ {lines} }}\n", tmp_path)
    offsets = [getattr(structs[name], member).offset for name, member in members]
    offsets += map(ctypes.sizeof, structs.values())
    assert list(map(int, subprocess.check_output([program]).split())) == offsets


def test_only_our_symbols_are_exported():
    listing = subprocess.check_output([*tool("NM", "nm"), "-D", "--defined-only", LIBRARY], text=True)
    exported = {line.split()[-1] for line in listing.splitlines()}
    declared = set(re.findall(r"WAVEGEN_API [^(]*?(wavegen_\w+)\(", HEADER.read_text()))
    assert {name for name in exported if not name.startswith("wavegen_python_")} == declared


def test_one_version(gen):
    assert _native.Library.get().version().decode() == wavegen.__version__
    assert wavegen.__version__ in gen.run("--version").stdout


@pytest.mark.parametrize("more", [-8, 8])
def test_options_of_another_header_are_refused(more):
    library = _native.Library.get()
    for size in (0, ctypes.sizeof(library.Options) + more):
        assert library.stream_open(library.Options(size), ctypes.c_void_p()) == _native.INVALID
        assert "compile with the wavegen.h" in library.error().decode()
