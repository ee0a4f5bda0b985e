"""The steps that run the project's tests."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from ..markdown import verbatim
from ..processes import ROOT, cores
from .runner import Kit, Skipped

# Test files are always named one by one, since others import packages that a bare node lacks.
END_TO_END = [
    "tests/kernels/test_physics.py",
    "tests/run/test_reproducibility.py",
    "tests/dataset/test_files.py",
    "tests/input/test_inputs.py",
    "tests/pictures/test_images.py",
    "tests/pictures/test_preview.py",
    "tests/dataset/test_verify.py",
]
# The kernel suite's tests for each tool. racecheck is slow, and these reach all use of shared memory.
TOOLS = {"memcheck": "*", "racecheck": "2D", "synccheck": "*"}
MOST_WORKERS = 8  # each start of gen makes a CUDA context, and the driver makes those one at a time


def said_by(command: Sequence[object]) -> tuple[bool, str]:
    """Whether it succeeded, and its output. That also goes to the log as it comes, in case of a hang."""
    words, lines = list(map(str, command)), []
    with subprocess.Popen(
        words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or []:
            lines.append(line)
            print(line, end="", flush=True)
    return process.returncode == 0, "".join(lines)


def kernel_suite(kit: Kit) -> Path:
    in_dist = kit.trial.gen.parent.parent / "libexec/test_gpu_kernels"
    return in_dist if in_dist.exists() else kit.trial.gen.parent / "tests/test_gpu_kernels"


def kernels(kit: Kit) -> Iterator[str]:
    passed, said = said_by([kernel_suite(kit), "one step" if kit.trial.quick else "--all"])
    kit.require(passed, "the kernel suite failed")
    yield from map(
        verbatim, dict.fromkeys(re.findall(r"^\[  (?:PASSED|FAILED)  \].*|^.*declines.*", said, re.M))
    )


def pytest(marks: str, files: list[str], kit: Kit) -> Iterator[str]:
    """On the emulator these would take too long, so a quick run only sees that they can be imported."""
    how = ["--collect-only"] if kit.trial.quick else ["--numprocesses", min(len(cores()), MOST_WORKERS)]
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-p", "xdist.plugin", *how, "-m", marks]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # a node's own plug-ins are slow to load
    passed, said = said_by([sys.executable, "-m", "pytest", *options, *files])
    kit.require(passed, "pytest failed")
    lines = said.splitlines()
    return map(verbatim, [line for line in lines if line.startswith(("SKIPPED", "FAILED"))] + lines[-1:])


stream_tests = partial(
    pytest, "gpu", ["tests/python/test_stream_cuda.py", "tests/python/test_solver_cuda.py"]
)
dataset_tests = partial(pytest, "gpu", ["tests/kernels/cuda/test_cuda.py"])
end_to_end_tests = partial(pytest, "not heavy", END_TO_END)


def sanitizer(kit: Kit) -> Iterator[str]:
    folders = os.pathsep.join([*os.get_exec_path(), os.getenv("CUDA_HOME", "/usr/local/cuda") + "/bin"])
    program = shutil.which(os.getenv("COMPUTE_SANITIZER", "compute-sanitizer"), path=folders)
    if not program:
        raise Skipped("compute-sanitizer is not installed; COMPUTE_SANITIZER can name it")

    def run(tool: str) -> tuple[bool, str]:
        # One test asks for too much memory on purpose.
        options = ["--tool", tool, "--error-exitcode", 1, "--report-api-errors", "no"]
        return said_by([program, *options, kernel_suite(kit), TOOLS[tool]])

    with ThreadPoolExecutor() as pool:
        runs = {pool.submit(run, tool): tool for tool in TOOLS}
        for done in as_completed(runs):
            tool, (passed, said) = runs[done], done.result()
            if "Device not supported" in said:
                raise Skipped("compute-sanitizer does not support this device, or this sandbox")
            kit.require(passed, f"{tool} failed")
            yield f"- {tool}: {'clean' if passed else '**failed**'}"
