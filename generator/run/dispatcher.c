#include "generator/run/dispatcher.h"

#include "generator/base/signals.h"
#include "generator/base/waiting.h"
#include "kernels/core/threads.h"

#include <stdlib.h>

// A CPU's threads share a sample only in a batch with too few to go round: one of up to 1, 2, 4, ... samples.
enum { SMALL_BATCH_SIZES = 12, LEAST_SHARED_CELLS = 1 << 15 };
enum { SPARE_BUFFERS = 2, MOST_UNUSED = 4 }; // a buffer serves batches down to a quarter of its size

// The slots for one kind of call. Each makes its solver on first use.
typedef struct {
    Ensemble ensemble; // a shallow copy, with that kind's problem
    Fleet fleet;
    CallSlot *slots;
} Variant;

struct Dispatcher {
    const Ensemble *ensemble;
    FleetOptions options;
    Variant
        *variants[2][1 + SMALL_BATCH_SIZES]; // from rest and moving; for large batches, then for small ones
    Pool *pool;
    int capacity; // of its buffers

    Call call; // under way if it has a buffer
    Variant *variant;
    int piece_size;
    ThreadGroup threads;
    int stop;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    int claimed, working; // samples; threads
    int failed_at;        // the first sample of the earliest piece that failed; the call's count if none has
    Error error;
};

static void setup_destroy(Variant *variant) {
    for (int s = 0; variant && variant->slots && s < variant->fleet.slot_count; s++)
        call_slot_clear(&variant->slots[s], &variant->fleet);
    if (variant) free(variant->slots);
    free(variant);
}

static Variant *setup_create(const Dispatcher *dispatcher, bool moves, int samples, Error *error) {
    Variant *variant = calloc(1, sizeof *variant);
    if (!variant) return (void)error_no_memory(error), NULL;
    variant->ensemble = *dispatcher->ensemble;
    variant->ensemble.reads_files = true; // so that room is left for cells
    Problem *problem = &variant->ensemble.problem;
    problem->starts_moving |= moves;
    problem->is_motion_given = moves;
    // The two differ only in their start, and a stored velocity is at the pressure's time, as Verlet's is.
    if (moves && problem->scheme == SCHEME_LEAPFROG) problem->scheme = SCHEME_VERLET;
    FleetOptions options = dispatcher->options;
    options.samples = samples;
    if (fleet_plan(&variant->fleet, &variant->ensemble, &options, error)) {
        variant->slots = calloc((size_t)variant->fleet.slot_count, sizeof *variant->slots);
        if (variant->slots) return variant;
        (void)error_no_memory(error);
    }
    setup_destroy(variant);
    return NULL;
}

const Fleet *dispatcher_fleet(const Dispatcher *dispatcher) {
    return &dispatcher->variants[0][0]->fleet;
}

static Variant *find_setup(Dispatcher *dispatcher, const Call *call, Error *error) {
    const Fleet *fleet = dispatcher_fleet(dispatcher);
    bool moves = call->arrays[GIVEN_VELOCITY].first != NULL;
    int size = 0;
    while (1 << size < call->count) size++;
    bool is_small = fleet->setups[0].device.backend->is_host && size < SMALL_BATCH_SIZES &&
                    2 << size <= fleet->slot_count &&
                    problem_solved_cells(&dispatcher->ensemble->problem) >= LEAST_SHARED_CELLS;
    Variant **variant = &dispatcher->variants[moves][is_small ? 1 + size : 0];
    if (!*variant) *variant = setup_create(dispatcher, moves, is_small ? 1 << size : 0, error);
    return *variant;
}

Dispatcher *dispatcher_create(const Ensemble *ensemble, const FleetOptions *options, Error *error) {
    Dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
    if (!dispatcher || !condition_create(&dispatcher->ended)) {
        free(dispatcher);
        return (void)error_no_memory(error), NULL;
    }
    dispatcher->ensemble = ensemble;
    dispatcher->options = *options;
    dispatcher->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    dispatcher->variants[0][0] = setup_create(dispatcher, false, 0, error);
    if (!dispatcher->variants[0][0]) {
        dispatcher_destroy(dispatcher);
        return NULL;
    }
    dispatcher->options.device = dispatcher_fleet(dispatcher)->setups[0].device.label;
    return dispatcher;
}

void dispatcher_destroy(Dispatcher *dispatcher) {
    if (!dispatcher) return;
    dispatcher_cancel(dispatcher);
    pool_close(dispatcher->pool);
    for (int moves = 0; moves < 2; moves++)
        for (int size = 0; size <= SMALL_BATCH_SIZES; size++)
            setup_destroy(dispatcher->variants[moves][size]);
    pthread_cond_destroy(&dispatcher->ended);
    pthread_mutex_destroy(&dispatcher->lock);
    free(dispatcher);
}

// Pieces are claimed in order, so the earliest failure is found whichever thread is quicker.
static void work(void *context, int number) {
    Dispatcher *dispatcher = context;
    const Call *call = &dispatcher->call;
    const Fleet *fleet = &dispatcher->variant->fleet;
    CallSlot *slot = &dispatcher->variant->slots[number];
    pthread_mutex_lock(&dispatcher->lock);
    while (dispatcher->claimed < dispatcher->failed_at) {
        int first = dispatcher->claimed, count = min_int(dispatcher->piece_size, call->count - first);
        dispatcher->claimed += count;
        pthread_mutex_unlock(&dispatcher->lock);
        Error error;
        bool solved = call_solve(call, fleet, slot, &dispatcher->stop, first, count, &error);
        if (!solved && error.kind != ERROR_USAGE) call_slot_clear(slot, fleet);
        pthread_mutex_lock(&dispatcher->lock);
        if (solved || first > dispatcher->failed_at) continue;
        dispatcher->failed_at = first;
        dispatcher->error = error;
    }
    if (--dispatcher->working == 0) pthread_cond_signal(&dispatcher->ended);
    pthread_mutex_unlock(&dispatcher->lock);
}

static Buffer *take_buffer(Dispatcher *dispatcher, const Call *call, Error *error) {
    int count = max_int(call->count, 1);
    if (!dispatcher->pool || count > dispatcher->capacity || count < dispatcher->capacity / MOST_UNUSED) {
        PoolShape shape = {ARRANGE_PAIRS, count,
                           call_bytes(&dispatcher->ensemble->problem, count, call->wants_frames), 1,
                           SPARE_BUFFERS};
        pool_close(dispatcher->pool);
        dispatcher->pool = pool_create(&dispatcher_fleet(dispatcher)->setups[0].device, shape, error);
        dispatcher->capacity = count;
    }
    return dispatcher->pool ? pool_take(dispatcher->pool, error) : NULL;
}

// What fills the caller's arrays may still be queued, on any of the device's streams.
static bool await_arrays(const Dispatcher *dispatcher, const Call *call, Error *error) {
    const Device *device = &dispatcher_fleet(dispatcher)->setups[0].device;
    for (int a = 0; a < MAX_GIVEN; a++)
        if (call->arrays[a].first && !call->arrays[a].is_on_host)
            return device->backend->drain(device, error);
    return true;
}

static bool start_threads(Dispatcher *dispatcher, Error *error) {
    const Fleet *fleet = &dispatcher->variant->fleet;
    int count = dispatcher->call.count, threads = min_int(fleet->slot_count, count);
    // Every slot gets as many pieces as the others.
    double rounds = ceil((double)count / fleet->slot_count / fleet->batch);
    dispatcher->piece_size = count ? (int)ceil(count / rounds / fleet->slot_count) : 0;
    dispatcher->claimed = dispatcher->stop = 0;
    dispatcher->failed_at = count;
    dispatcher->working = threads;
    SignalMask mask = signals_block();
    bool started =
        threads_start(&dispatcher->threads, threads, work, dispatcher) || threads_fail(error, "use fewer");
    signals_restore(&mask);
    return started;
}

bool dispatcher_start(Dispatcher *dispatcher, const Call *call, const int64_t *indices, Error *error) {
    dispatcher->variant = find_setup(dispatcher, call, error);
    Buffer *buffer = dispatcher->variant && await_arrays(dispatcher, call, error)
                         ? take_buffer(dispatcher, call, error)
                         : NULL;
    if (!buffer) return false;
    for (int i = 0; i < call->count; i++) buffer->samples[i] = indices ? indices[i] : i;
    dispatcher->call = *call;
    dispatcher->call.buffer = buffer;
    dispatcher->call.faults = calloc((size_t)call->count + 1, sizeof(Fault));
    dispatcher->call.is_cut = calloc((size_t)call->count + 1, sizeof(bool));
    bool is_ready = (dispatcher->call.faults && dispatcher->call.is_cut) || error_no_memory(error);
    if (is_ready && start_threads(dispatcher, error)) return true;
    dispatcher_cancel(dispatcher);
    return false;
}

bool dispatcher_is_busy(const Dispatcher *dispatcher) {
    return dispatcher->call.buffer != NULL;
}

bool dispatcher_wait(Dispatcher *dispatcher, double seconds) {
    const double century = 3e9;
    double end = clock_now() + (seconds >= 0 ? fmin(seconds, century) : century);
    pthread_mutex_lock(&dispatcher->lock);
    while (dispatcher->working && condition_wait_until(&dispatcher->ended, &dispatcher->lock, end)) continue;
    bool has_ended = !dispatcher->working;
    pthread_mutex_unlock(&dispatcher->lock);
    return has_ended;
}

Buffer *dispatcher_finish(Dispatcher *dispatcher, Error *error) {
    threads_join(&dispatcher->threads);
    const Call *call = &dispatcher->call;
    Buffer *buffer = NULL;
    if (dispatcher->failed_at < call->count)
        *error = dispatcher->error;
    else if (call_judge(call, dispatcher->ensemble, dispatcher->options.listener, error))
        buffer = call->buffer;
    if (buffer) buffer_hold(buffer);
    dispatcher_cancel(dispatcher);
    return buffer;
}

void dispatcher_cancel(Dispatcher *dispatcher) {
    if (!dispatcher_is_busy(dispatcher)) return;
    __atomic_store_n(&dispatcher->stop, 1, __ATOMIC_RELAXED);
    threads_join(&dispatcher->threads);
    buffer_drop(dispatcher->call.buffer);
    free(dispatcher->call.faults);
    free(dispatcher->call.is_cut);
    dispatcher->call = (Call){0};
}
