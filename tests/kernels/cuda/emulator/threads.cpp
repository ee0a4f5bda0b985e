// Runs a kernel one cluster at a time, each thread on a fiber. The schedule is meant to expose races. Blocks,
// warps and lanes run in either order; warps take turns, or each runs as far ahead as it can; and stores into
// other blocks land at once, or only when every warp has had its turn.
#include "emulator.hpp"
#include "fiber.hpp"

#include <cfenv>
#include <cstring>
#include <vector>

dim3 threadIdx, blockIdx, blockDim;

using emulator::require;

namespace {

constexpr unsigned WARP = 32, MOST_BLOCKS = 16, MOST_THREADS = 1024, OFFSET_BITS = 24;

struct Gate {
    unsigned arrived, openings;
};

struct Warp {
    Gate gate;
    float shuffled[2][WARP];
};

struct Block {
    Gate gate;
    int barrier_line; // of the __syncthreads at which some wait
    unsigned number, live_threads;
    char *shared;
    Warp warps[MOST_THREADS / WARP];
};

struct Thread {
    emulator::Fiber fiber;
    Block *block;
    unsigned number;
    bool done;
    const unsigned *watched; // it sleeps while this equals `seen`
    unsigned seen;
};

// An mbarrier.
struct __attribute__((may_alias)) Barrier {
    int16_t arrivals, pending;
    int32_t bytes : 30;
    uint32_t phase : 1;
};

struct Store {
    ClusterAddress to, barrier;
    float4 value;
};

struct Constant {
    const void *address;
    size_t bytes;
    char value[sizeof(float4)];
};

struct {
    const emulator::Job *job;
    Block blocks[MOST_BLOCKS];
    Thread threads[MOST_BLOCKS * MOST_THREADS], *running;
    unsigned block_count, rounds;
    Gate gate;
    std::vector<Store> *in_flight;
    Constant constants[1 << 16]; // the first that a launch reads
    size_t constant_count;
    uint32_t dice;
    bool reversed, takes_turns, stores_late, trapped, spoils_shuffles, loses_stores;
} cluster;

// The same sequence in every run.
bool toss() {
    cluster.dice = cluster.dice * 1664525 + 1013904223;
    return cluster.dice >> 31;
}

void sleep_on(const unsigned *counter) {
    Thread *thread = cluster.running;
    thread->watched = counter;
    thread->seen = *counter;
    emulator::fiber_yield(&thread->fiber);
}

void gate_pass(Gate *gate, unsigned threads) {
    if (++gate->arrived < threads) return sleep_on(&gate->openings);
    gate->arrived = 0;
    gate->openings++;
}

// The values of all lanes of the warp, once each has given its own.
const float *pooled(float value) {
    Warp &warp = cluster.running->block->warps[threadIdx.x / WARP];
    float *values = warp.shuffled[warp.gate.openings % 2];
    values[threadIdx.x % WARP] = value;
    gate_pass(&warp.gate, WARP);
    return values;
}

void thread_main() {
    for (;;) {
        cluster.job->body();
        cluster.running->done = true;
        cluster.running->block->live_threads--;
        emulator::fiber_yield(&cluster.running->fiber);
    }
}

unsigned in_order(unsigned i, unsigned count) {
    return cluster.reversed ? count - 1 - i : i;
}

// Returns whether any lane could run.
bool warp_run(Thread *lanes) {
    bool ran = false;
    for (unsigned i = 0; i < WARP && !cluster.trapped; i++) {
        Thread *thread = lanes + in_order(i, WARP);
        if (thread->done || (thread->watched && *thread->watched == thread->seen)) continue;
        cluster.running = thread;
        threadIdx.x = thread->number;
        blockIdx.x = thread->block->number;
        emulator::fiber_resume(&thread->fiber, thread_main);
        ran = true;
    }
    return ran;
}

Barrier *barrier_at(void *address) {
    Barrier *barrier = static_cast<Barrier *>(address);
    require(barrier->arrivals > 0, "a barrier was used before it was initialised");
    return barrier;
}

void barrier_count(Barrier *barrier, int arrivals, int bytes) {
    barrier->pending -= arrivals;
    barrier->bytes += bytes;
    require(barrier->pending >= 0, "a barrier had too many arrivals");
    if (barrier->pending > 0 || barrier->bytes != 0) return;
    barrier->pending = barrier->arrivals;
    barrier->phase ^= 1;
}

void *cluster_resolve(ClusterAddress address) {
    const Block &block = cluster.blocks[address >> OFFSET_BITS];
    require(block.live_threads > 0, "a store reached a block that had ended");
    return block.shared + address % (1 << OFFSET_BITS);
}

void stores_land() {
    for (const Store &store : *cluster.in_flight) {
        *static_cast<float4 *>(cluster_resolve(store.to)) = store.value;
        barrier_count(barrier_at(cluster_resolve(store.barrier)), 0, -int(sizeof store.value));
    }
    cluster.in_flight->clear();
}

void cluster_run(const emulator::Job &job, unsigned first_block) {
    unsigned count = cluster.block_count * job.threads;
    cluster.takes_turns = toss();
    cluster.stores_late = toss();
    for (unsigned rank = 0; rank < cluster.block_count; rank++) {
        cluster.blocks[rank].number = first_block + rank;
        cluster.blocks[rank].live_threads = job.threads;
        memset(cluster.blocks[rank].shared, 0xff, job.shared_bytes); // NaN
    }
    for (unsigned i = 0; i < count; i++)
        cluster.threads[i] = {cluster.threads[i].fiber, &cluster.blocks[i / job.threads], i % job.threads};
    for (bool ran = true; ran; cluster.rounds++) {
        ran = false;
        for (unsigned w = 0; w < count / WARP; w++)
            while (warp_run(cluster.threads + in_order(w, count / WARP) * WARP)) {
                ran = true;
                if (cluster.takes_turns) break;
            }
        stores_land();
    }
    for (unsigned i = 0; i < count; i++) {
        if (cluster.trapped) emulator::fiber_abandon(&cluster.threads[i].fiber);
        require(cluster.trapped || cluster.threads[i].done, "threads wait for others that will never come");
    }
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

bool emulator::run_job(const Job &job) {
    require(job.threads % WARP == 0, "a block holds part of a warp");
    std::vector<Store> in_flight;
    cluster.job = &job;
    cluster.in_flight = &in_flight;
    cluster.block_count = max(job.cluster_blocks, 1u);
    cluster.gate = {};
    cluster.trapped = false;
    cluster.reversed = toss();
    cluster.spoils_shuffles = has_fault("shuffle") || (job.cluster_blocks && has_fault("cluster-shuffle"));
    cluster.loses_stores = has_fault("lost-store");
    blockDim.x = job.threads;
    for (unsigned rank = 0; rank < cluster.block_count; rank++)
        (cluster.blocks[rank] = {}).shared = new char[job.shared_bytes];

    fenv_t callers;
    require(fegetenv(&callers) == 0 && fesetenv(FE_DFL_ENV) == 0, "cannot set the floating-point mode");
    if (job.flush) flush_denormals();
    unsigned clusters = job.blocks / cluster.block_count;
    for (unsigned i = 0; i < clusters && !cluster.trapped; i++)
        cluster_run(job, in_order(i, clusters) * cluster.block_count);
    require(fesetenv(&callers) == 0, "cannot restore the floating-point mode");
    for (; cluster.constant_count > 0; cluster.constant_count--) {
        const Constant &constant = cluster.constants[cluster.constant_count - 1];
        require(memcmp(constant.address, constant.value, constant.bytes) == 0,
                "a kernel changed memory that it read by __ldg");
    }

    for (unsigned rank = 0; rank < cluster.block_count; rank++) delete[] cluster.blocks[rank].shared;
    return !cluster.trapped;
}

size_t emulator::shared_bytes() {
    return cluster.job->shared_bytes;
}

void emulator::hold_constant(const void *address, size_t bytes) {
    if (cluster.constant_count == std::size(cluster.constants)) return;
    Constant &constant = cluster.constants[cluster.constant_count++] = {address, bytes};
    memcpy(constant.value, address, bytes);
}

void __syncthreads(int line) {
    Block *block = cluster.running->block;
    require(block->gate.arrived == 0 || block->barrier_line == line,
            "a block's threads wait at different barriers");
    block->barrier_line = line;
    gate_pass(&block->gate, cluster.job->threads);
}

void __syncwarp() {
    gate_pass(&cluster.running->block->warps[threadIdx.x / WARP].gate, WARP);
}

void __trap() {
    cluster.trapped = true;
    emulator::fiber_yield(&cluster.running->fiber);
}

float __shfl_sync(unsigned mask, float value, int lane) {
    require(mask == ~0u && lane >= 0 && lane < int(WARP), "a shuffle leaves out lanes, or reads past them");
    const float *values = pooled(value);
    return cluster.spoils_shuffles ? value : values[lane];
}

unsigned __ballot_sync(unsigned mask, bool holds) {
    require(mask == ~0u, "a vote leaves out lanes");
    const float *votes = pooled(holds);
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < WARP; lane++) lanes |= unsigned(votes[lane] != 0) << lane;
    return lanes;
}

float4 *shared_memory() {
    return reinterpret_cast<float4 *>(cluster.running->block->shared);
}

uint32_t clock_tick() {
    return cluster.rounds;
}

void cluster_sync() {
    require(cluster.job->cluster_blocks > 0, "the launch has no clusters");
    gate_pass(&cluster.gate, cluster.block_count * cluster.job->threads);
}

ClusterAddress cluster_address(const void *pointer, int rank) {
    size_t offset = static_cast<const char *>(pointer) - cluster.running->block->shared;
    require(offset < cluster.job->shared_bytes && unsigned(rank) < cluster.block_count,
            "an address lies outside the cluster's shared memory");
    return ClusterAddress(rank << OFFSET_BITS | offset);
}

uint32_t shared_address(const void *pointer) {
    return cluster_address(pointer, int(blockIdx.x % cluster.block_count));
}

void *shared_place(uint32_t address) {
    char *place = cluster.running->block->shared + (address & ((1U << OFFSET_BITS) - 1));
    require(shared_address(place) == address, "a plain load or store reaches into another block");
    return place;
}

void cluster_store(ClusterAddress to, float4 value, ClusterAddress barrier) {
    require(to >> OFFSET_BITS == barrier >> OFFSET_BITS, "a store and its barrier lie in different blocks");
    if (!cluster.loses_stores) cluster.in_flight->push_back({to, barrier, value});
    if (!cluster.stores_late) stores_land();
}

void barrier_init(uint64_t *barrier, int arrivals) {
    *reinterpret_cast<Barrier *>(barrier) = {int16_t(arrivals), int16_t(arrivals), 0, 0};
}

void barrier_arrive(uint64_t *barrier) {
    barrier_count(barrier_at(barrier), 1, 0);
}

void barrier_arrive_expecting(uint64_t *barrier, int bytes) {
    barrier_count(barrier_at(barrier), 1, bytes);
}

bool barrier_passed(uint64_t *barrier, int parity) {
    if (barrier_at(barrier)->phase == unsigned(parity)) sleep_on(&cluster.rounds);
    return barrier_at(barrier)->phase != unsigned(parity);
}
