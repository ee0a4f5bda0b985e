// What the emulator's own files share.
#ifndef WAVEGEN_EMULATOR_HPP
#define WAVEGEN_EMULATOR_HPP

#include "cuda_runtime.h"

namespace emulator {

// Whether EMULATED_FAULT names this fault.
bool has_fault(const char *name);

struct Job {
    unsigned blocks, threads;
    size_t shared_bytes;
    bool flush; // of denormals
    std::function<void()> body;
};

// Runs every thread of a kernel to its end.
void run_job(const Job &job);

// The calling thread's device, or -1.
extern thread_local int current;

} // namespace emulator

#endif
