// Runs a kernel one block at a time, each thread on a fiber. The schedule is meant to expose races. Blocks,
// warps and lanes run in either order; and warps take turns, or each runs as far ahead as it can.
#include "emulator.hpp"
#include "fiber.hpp"

#include <cfenv>
#include <cstring>

dim3 threadIdx, blockIdx, blockDim;

using emulator::require;

namespace {

constexpr unsigned WARP = 32, MOST_THREADS = 1024;

struct Gate {
    unsigned arrived, openings;
};

struct Thread {
    emulator::Fiber fiber;
    unsigned number;
    bool done;
    const unsigned *watched; // it sleeps while this equals `seen`
    unsigned seen;
};

struct Constant {
    const void *address;
    size_t bytes;
    char value[sizeof(float4)];
};

struct {
    const emulator::Job *job;
    Thread threads[MOST_THREADS], *running;
    Gate gate;
    int barrier_line; // of the __syncthreads at which some wait
    char *shared;
    Constant constants[1 << 16]; // the first that a launch reads
    size_t constant_count;
    uint32_t dice;
    bool reversed, skips_barriers, spoils_loads;
} processor;

// The same sequence in every run.
bool toss() {
    processor.dice = processor.dice * 1664525 + 1013904223;
    return processor.dice >> 31;
}

void sleep_on(const unsigned *counter) {
    Thread *thread = processor.running;
    thread->watched = counter;
    thread->seen = *counter;
    emulator::fiber_yield(&thread->fiber);
}

void gate_pass(Gate *gate, unsigned threads) {
    if (++gate->arrived < threads) return sleep_on(&gate->openings);
    gate->arrived = 0;
    gate->openings++;
}

void thread_main() {
    for (;;) {
        processor.job->body();
        processor.running->done = true;
        emulator::fiber_yield(&processor.running->fiber);
    }
}

unsigned in_order(unsigned i, unsigned count) {
    return processor.reversed ? count - 1 - i : i;
}

// Returns whether any lane could run.
bool warp_run(Thread *lanes) {
    bool ran = false;
    for (unsigned i = 0; i < WARP; i++) {
        Thread *thread = lanes + in_order(i, WARP);
        if (thread->done || (thread->watched && *thread->watched == thread->seen)) continue;
        processor.running = thread;
        threadIdx.x = thread->number;
        emulator::fiber_resume(&thread->fiber, thread_main);
        ran = true;
    }
    return ran;
}

void block_run(const emulator::Job &job) {
    bool takes_turns = toss();
    unsigned warps = job.threads / WARP;
    memset(processor.shared, 0xff, job.shared_bytes); // NaN
    for (unsigned i = 0; i < job.threads; i++) processor.threads[i] = {processor.threads[i].fiber, i};
    for (bool ran = true; ran;) {
        ran = false;
        for (unsigned w = 0; w < warps; w++)
            while (warp_run(processor.threads + in_order(w, warps) * WARP)) {
                ran = true;
                if (takes_turns) break;
            }
    }
    for (unsigned i = 0; i < job.threads; i++)
        require(processor.threads[i].done, "threads wait for others that will never come");
}

void flush_denormals() {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    uint64_t control;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    asm volatile("msr fpcr, %0" ::"r"(control | 1 << 24));
#endif
}

} // namespace

void emulator::run_job(const Job &job) {
    require(job.threads % WARP == 0, "a block holds part of a warp");
    processor.job = &job;
    processor.reversed = toss();
    processor.skips_barriers = has_fault("barrier");
    processor.spoils_loads = has_fault("load");
    processor.shared = new char[job.shared_bytes];
    blockDim.x = job.threads;

    fenv_t callers;
    require(fegetenv(&callers) == 0 && fesetenv(FE_DFL_ENV) == 0, "cannot set the floating-point mode");
    if (job.flush) flush_denormals();
    for (unsigned i = 0; i < job.blocks; i++) {
        blockIdx.x = in_order(i, job.blocks);
        block_run(job);
    }
    require(fesetenv(&callers) == 0, "cannot restore the floating-point mode");
    for (; processor.constant_count > 0; processor.constant_count--) {
        const Constant &constant = processor.constants[processor.constant_count - 1];
        require(memcmp(constant.address, constant.value, constant.bytes) == 0,
                "a kernel changed memory that it read by __ldg");
    }
    delete[] processor.shared;
}

void emulator::load_constant(void *value, const void *address, size_t bytes) {
    if (processor.spoils_loads) memset(value, 0, bytes);
    if (processor.constant_count == std::size(processor.constants)) return;
    Constant &constant = processor.constants[processor.constant_count++] = {address, bytes};
    memcpy(constant.value, address, bytes);
}

void __syncthreads(int line) {
    if (processor.skips_barriers) return;
    require(processor.gate.arrived == 0 || processor.barrier_line == line,
            "a block's threads wait at different barriers");
    processor.barrier_line = line;
    gate_pass(&processor.gate, processor.job->threads);
}

float *shared_memory() {
    return reinterpret_cast<float *>(processor.shared);
}
