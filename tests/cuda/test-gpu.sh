#!/usr/bin/env bash
# Tests the first visible GPU:  test-gpu.sh [KERNEL_SUITE]
# It needs no compiler, and with no argument it tests the `make dist` folder that holds it. PYTHON names an
# interpreter with tests/requirements.txt installed, and COMPUTE_SANITIZER that tool if it is not on PATH.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
suite=${1:-libexec/test_gpu_kernels}
[ $# -gt 0 ] || export WAVEGEN_BUILD=bin
sanitizer=${COMPUTE_SANITIZER:-$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)}
failed=()

stage() { # name, command...
    printf '\n== %s\n' "$1"
    "${@:2}" || failed+=("$1")
}

devices=$("${WAVEGEN_BUILD:-build}/gen" devices)
echo "$devices"
if ! grep -q '^cuda:0 .*multiprocessors' <<<"$devices"; then
    echo "test-gpu: these tests need a GPU that works" >&2
    exit 1
fi
stage kernels "$suite" --all
if [ -n "$sanitizer" ]; then
    # One test asks for too much memory on purpose.
    for tool in memcheck racecheck synccheck; do
        stage "$tool" "$sanitizer" --tool "$tool" --error-exitcode 1 --report-api-errors no "$suite"
    done
else
    failed+=("compute-sanitizer (not found: set COMPUTE_SANITIZER)")
fi
pytest=(env WAVEGEN_DEVICE=cuda "${PYTHON:-python3}" -m pytest)
stage "tests marked gpu" "${pytest[@]}" tests -m gpu
# Those whose results come from the device. The others test the host, and some need the checkout's helpers.
stage "end-to-end tests" "${pytest[@]}" -m 'not heavy and not gpu' \
    tests/test_{compatibility,physics,reproducibility,files,inputs,images,preview,verify}.py

if [ ${#failed[@]} -gt 0 ]; then
    printf 'test-gpu: failed: %s\n' "${failed[@]}" >&2
    exit 1
fi
echo "test-gpu: all passed"
