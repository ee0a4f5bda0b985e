// A worker's memory is laid out for one plan, so the executor's threads borrow one from here for each batch.
#include "generator/api/plan_cache.h"

#include "generator/base/waiting.h"
#include "generator/plan/planner.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

// Unless the options give a budget, the plans' workers may take this share of the device's free memory.
#define USABLE_MEMORY 0.5

enum { LEAST_SHARED_CELLS = 1 << 15 };

typedef struct {
    Worker worker; // first, so that a pointer to it is one to the CachedWorker
    bool is_borrowed;
} CachedWorker;

typedef struct Entry {
    PlanKey key;       // its `samples` is 0 for calls with a sample for every thread
    Ensemble ensemble; // a shallow copy, with the key's problem and plan
    Hardware hardware;
    CachedWorker *workers; // NULL if the class has no plan
    Error refusal;         // why there is no plan; kept, since finding that out takes long
    struct Entry *next;
} Entry;

struct PlanCache {
    HardwareOptions options;
    const int *stop;
    Monitor monitor; // guards the rest
    Entry first;
    LabelError label_error;
    int64_t borrowed_bytes;
};

static bool add_workers(const PlanCache *cache, Entry *entry, Error *error) {
    Ensemble *ensemble = &entry->ensemble;
    ensemble->reads_files = true; // the given arrays take the memory that a file's values would
    if (entry->key.moves) ensemble->problem = problem_with_given_motion(&ensemble->problem);
    HardwareOptions options = cache->options;
    options.samples = entry->key.samples;
    int times = entry->key.has_gradients ? 2 * GRADIENT_MEMORY : 1; // the snapshots get as much again
    options.memory /= times;
    Hardware hardware;
    if (!hardware_choose(&hardware, ensemble, &options, error)) return false;
    entry->hardware = hardware;
    entry->hardware.device_bytes *= times;
    entry->workers = memory_allocate(entry->hardware.worker_count, sizeof *entry->workers, error);
    if (!entry->workers) return false;
    for (int w = 0; w < entry->hardware.worker_count; w++)
        entry->workers[w].worker = (Worker){&entry->hardware, w, cache->stop};
    return true;
}

PlanCache *plan_cache_create(const Ensemble *ensemble, ArrayClass arrays, const HardwareOptions *options,
                             const int *stop, Error *error) {
    PlanCache *cache = memory_allocate(1, sizeof *cache, error);
    if (!cache) return NULL;
    *cache = (PlanCache){*options, stop, MONITOR_START, {{arrays}, *ensemble}, ensemble->label_error};
    if (!options->memory && strcasecmp(options->device, "cpu") != 0)
        cache->options.memory = LIBRARY_WORKER_BYTES;
    if (!add_workers(cache, &cache->first, error)) return free(cache), NULL;
    cache->options.device = cache->first.hardware.setups[0].device.label;
    return cache;
}

void plan_cache_destroy(PlanCache *cache) {
    for (Entry *entry = cache ? &cache->first : NULL, *next; entry; entry = next) {
        next = entry->next;
        for (int w = 0; entry->workers && w < entry->hardware.worker_count; w++)
            worker_close(&entry->workers[w].worker);
        free(entry->workers);
        if (entry != &cache->first) free(entry);
    }
    free(cache);
}

const Hardware *plan_cache_hardware(const PlanCache *cache) {
    return &cache->first.hardware;
}

const LabelError *plan_cache_label_error(const PlanCache *cache) {
    return &cache->label_error;
}

// If no plan meets the tolerance, this keeps the refusal in the entry and still succeeds.
static bool make_plan(PlanCache *cache, Entry *entry, Error *error) {
    Ensemble planned = entry->ensemble;
    if (entry->key.arrays.moves) planned.problem = problem_with_given_motion(&planned.problem);
    PlanOptions options = plan_options(&cache->options, cache->stop, NULL);
    options.arrays = entry->key.arrays;
    if (!plan_ensemble(&planned, options, error)) {
        entry->refusal = *error;
        return error->kind == ERROR_USAGE;
    }
    if (planned.label_error.mean > cache->label_error.mean) cache->label_error = planned.label_error;
    return ensemble_adopt_plan(&entry->ensemble, &planned.problem.plan, &planned.label_error, error) &&
           add_workers(cache, entry, error);
}

// Entries of one class share its plan, or its refusal.
static Entry *find_or_add(PlanCache *cache, PlanKey key, Error *error) {
    Entry *last = NULL;
    const Plan *plan = NULL;
    for (Entry *entry = &cache->first; entry; last = entry, entry = entry->next) {
        if (!array_class_equals(entry->key.arrays, key.arrays) || entry->key.varying != key.varying) continue;
        if (!entry->workers || (entry->key.moves == key.moves && entry->key.samples == key.samples &&
                                entry->key.has_gradients == key.has_gradients))
            return entry;
        plan = &entry->ensemble.problem.plan;
    }
    Entry *entry = memory_allocate(1, sizeof *entry, error);
    if (!entry) return NULL;
    *entry = (Entry){key, cache->first.ensemble};
    Problem *problem = &entry->ensemble.problem;
    *problem = problem_with_varying(problem, key.varying);
    if (key.arrays.wavenumbers[MAP_INITIAL] > 0) problem->is_start_generated = false;
    if (plan) problem->plan = *plan;
    if (plan ? add_workers(cache, entry, error) : make_plan(cache, entry, error)) return last->next = entry;
    free(entry);
    return NULL;
}

// When a call has fewer samples than the CPU has threads, several threads share each large sample.
static Entry *find_entry(PlanCache *cache, PlanKey key, Error *error) {
    int samples = key.samples;
    key.samples = 0;
    key.has_gradients &= cache->options.memory > 0;
    Entry *entry = find_or_add(cache, key, error);
    if (entry && !entry->workers) *error = entry->refusal;
    if (!entry || !entry->workers) return NULL;
    int rounded = 1;
    while (rounded < samples) rounded *= 2;
    bool is_shared = entry->hardware.setups[0].device.backend->is_host &&
                     2 * rounded <= entry->hardware.worker_count &&
                     problem_solved_cells(&entry->ensemble.problem) >= LEAST_SHARED_CELLS;
    key.samples = rounded;
    return is_shared ? find_or_add(cache, key, error) : entry;
}

static int64_t worker_bytes(const Hardware *hardware) {
    return (int64_t)(hardware->device_bytes / hardware->worker_count);
}

// Closes other entries' idle workers, until all idle workers fit in `bytes`.
static void close_idle_workers(const PlanCache *cache, const Entry *spared, double bytes) {
    for (int w = 0; w < spared->hardware.worker_count; w++)
        if (!spared->workers[w].is_borrowed && spared->workers[w].worker.solver)
            bytes -= (double)worker_bytes(&spared->hardware);
    for (const Entry *entry = &cache->first; entry; entry = entry->next)
        for (int w = 0; entry != spared && w < entry->hardware.worker_count; w++) {
            if (entry->workers[w].is_borrowed || !entry->workers[w].worker.solver) continue;
            if ((double)worker_bytes(&entry->hardware) > bytes)
                worker_close(&entry->workers[w].worker);
            else
                bytes -= (double)worker_bytes(&entry->hardware);
        }
}

static Worker *try_to_borrow(PlanCache *cache, const Entry *entry) {
    double memory = cache->options.memory > 0
                        ? cache->options.memory
                        : USABLE_MEMORY * (double)cache->first.hardware.setups[0].device.free_memory;
    int64_t bytes = worker_bytes(&entry->hardware);
    double left = fmax(memory, entry->hardware.device_bytes) - (double)(cache->borrowed_bytes + bytes);
    for (int w = 0; left >= 0 && w < entry->hardware.worker_count; w++) {
        CachedWorker *cached = &entry->workers[w];
        if (cached->is_borrowed) continue;
        cached->is_borrowed = true;
        cache->borrowed_bytes += bytes;
        if (!cached->worker.solver) close_idle_workers(cache, entry, left);
        return &cached->worker;
    }
    return NULL;
}

Worker *plan_cache_borrow(PlanCache *cache, PlanKey key, Error *error) {
    monitor_enter(&cache->monitor);
    const Entry *entry = find_entry(cache, key, error);
    Worker *worker = NULL;
    while (entry && !(worker = try_to_borrow(cache, entry))) monitor_wait(&cache->monitor, POLL_SECONDS);
    monitor_leave(&cache->monitor);
    return worker;
}

void plan_cache_return(PlanCache *cache, Worker *worker) {
    monitor_enter(&cache->monitor);
    ((CachedWorker *)worker)->is_borrowed = false;
    cache->borrowed_bytes -= worker_bytes(worker->hardware);
    monitor_wake(&cache->monitor);
    monitor_leave(&cache->monitor);
}
