"""The steps, in their order. Their limits add up to less than eight minutes."""

from functools import partial

from . import memory, presets, speed, stream, suites
from .runner import Step

STEPS = [
    Step("kernels", "Every kernel against the CPU", 40, suites.kernels),
    Step("presets", "Presets on the GPU and on the CPU", 35, presets.compare),
    Step("features", "Each feature and its plan on both", 20, presets.compare_features),
    Step("cases", "Every case, on each tuned kernel", 65, speed.by_kernel),
    Step("tmpfs", "End to end to tmpfs", 20, speed.to_tmpfs),
    Step("peer-jax", "Beside JAX", 20, partial(speed.beside, "jax_stencil")),
    Step("peer-torch", "Beside PyTorch", 40, partial(speed.beside, "torch_compile")),
    Step("stream-tests", "The bits of Stream, Solver and gradients; graph capture", 25, suites.stream_tests),
    Step("stream-presets", "Presets, streamed", 10, stream.presets),
    Step("stream-torch", "The Stream into PyTorch", 15, partial(stream.measure, "torch")),
    Step("stream-jax", "The Stream into JAX", 15, partial(stream.measure, "jax")),
    Step("memory", "The memory used, against that planned", 15, memory.measure),
    Step("sanitizer", "compute-sanitizer", 130, suites.sanitizer),
    Step("datasets", "Whole datasets of every kind", 20, suites.dataset_tests),
]

# For `make test-gpu`, which has time, and all the tests' packages.
TESTS = [
    *(
        s
        for s in STEPS
        if s.name in ("kernels", "presets", "features", "stream-tests", "memory", "sanitizer", "datasets")
    ),
    Step("end-to-end", "Physics, files and pictures", 90, suites.end_to_end_tests),
]
