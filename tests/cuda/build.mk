# The programs that tests/cuda/test-gpu.sh runs on a real card. `make dist` copies them, and that script.
GPU_TEST_PROGRAMS :=
