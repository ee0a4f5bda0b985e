#include "generator/dataset/pipeline.h"

#include "generator/dataset/shard_writer.h"
#include "kernels/core/threads.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { PUBLISHERS = 4, MAX_FILLING = 16 };

typedef struct OpenShard OpenShard;
struct OpenShard {
    OpenShard *next; // in the order of opening
    Shard shard;
    ShardWriter *writer;
    int64_t handed_out, written; // samples
    int workers;
    bool is_publishing;
};

typedef struct {
    const Fleet *fleet;
    Backlog *backlog;
    int *stop;
    int64_t expected_runs;
    int open_limit;

    // All below is guarded by the shared tally's monitor.
    Monitor *monitor;
    Tally *tally;
    pthread_cond_t has_batch, has_full_shard;
    OpenShard *shards;
    int open_count;
    int64_t samples_taken;
    bool is_fed, is_solved; // no more shards will be opened; no more batches will be written
    Error error;
} Pipeline;

static void wake_all(Pipeline *pipeline) {
    pthread_cond_broadcast(&pipeline->has_batch);
    pthread_cond_broadcast(&pipeline->has_full_shard);
    monitor_wake(pipeline->monitor);
}

// Keeps the first error. The other threads then fail with ERROR_STOPPED, which is not kept.
static void fail(Pipeline *pipeline, const Error *error) {
    monitor_enter(pipeline->monitor);
    if (pipeline->error.kind == ERROR_NONE && error->kind != ERROR_STOPPED) pipeline->error = *error;
    __atomic_store_n(pipeline->stop, 1, __ATOMIC_RELAXED);
    wake_all(pipeline);
    monitor_leave(pipeline->monitor);
}

// Counts the shards that have samples yet to be handed to a worker, and adds up those samples.
static int filling_count(const Pipeline *pipeline, int64_t *samples_ready) {
    int count = 0;
    for (const OpenShard *open = pipeline->shards; open; open = open->next) {
        count += open->handed_out < open->shard.count;
        *samples_ready += open->shard.count - open->handed_out;
    }
    return count;
}

// Writers on one file queue for its lock, so fill twice as many as there are writers at a time. But no more:
// a stopped run loses its unfinished shards, and other runs may have nothing to do.
static int filling_wanted(const Pipeline *pipeline) {
    const Tally *tally = pipeline->tally;
    double busy = tally->draw + tally->solve + tally->copy + tally->pack + tally->write;
    double writers = busy > 0 ? pipeline->fleet->slot_count * tally->write / busy : 0;
    return (int)fmax(1, fmin(round(2 * writers), fmin(pipeline->fleet->slot_count, MAX_FILLING)));
}

// The oldest shard, unless a later one has fewer workers on it.
static OpenShard *pick_shard(const Pipeline *pipeline) {
    OpenShard *best = NULL;
    int choices = filling_wanted(pipeline);
    for (OpenShard *open = pipeline->shards; open && choices > 0; open = open->next) {
        if (open->handed_out == open->shard.count) continue;
        if (!best || open->workers < best->workers) best = open;
        choices--;
    }
    return best;
}

static OpenShard *take_batch(Pipeline *pipeline, SolvedRows *batch) {
    monitor_enter(pipeline->monitor);
    OpenShard *open = NULL;
    while (!stop_requested(pipeline->stop) && !(open = pick_shard(pipeline)) && !pipeline->is_fed) {
        double began = clock_now();
        bool for_others = pipeline->tally->is_waiting;
        pthread_cond_wait(&pipeline->has_batch, &pipeline->monitor->mutex);
        if (!for_others) pipeline->tally->stalled += clock_now() - began;
    }
    if (open) {
        int64_t left = open->shard.count - open->handed_out;
        *batch = (SolvedRows){open->handed_out,
                              left < pipeline->fleet->batch ? (int)left : pipeline->fleet->batch};
        open->handed_out += batch->count;
        open->workers++;
        monitor_wake(pipeline->monitor);
    }
    monitor_leave(pipeline->monitor);
    return open;
}

typedef struct {
    Pipeline *pipeline;
    int number;
    Slot *slot;
    SlotSeconds counted;
} Worker;

static void count_batch(Worker *worker, OpenShard *open, const SolvedRows *batch, WriteSeconds seconds) {
    Pipeline *pipeline = worker->pipeline;
    Tally *tally = pipeline->tally;
    SlotSeconds now = slot_seconds(worker->slot), before = worker->counted;
    worker->counted = now;
    monitor_enter(pipeline->monitor);
    tally->setup += now.setup - before.setup;
    tally->draw += now.draw - before.draw;
    tally->solve += now.solve - before.solve;
    tally->copy += now.copy - before.copy;
    tally->pack += seconds.pack;
    tally->write += seconds.write;
    tally->solved += batch->count;
    open->workers--;
    open->written += batch->count;
    if (open->written == open->shard.count) pthread_cond_signal(&pipeline->has_full_shard);
    if (open->handed_out == open->shard.count) monitor_wake(pipeline->monitor);
    monitor_leave(pipeline->monitor);
}

static bool make_batch(Worker *worker, OpenShard *open, SolvedRows *batch, Error *error) {
    const Fleet *fleet = worker->pipeline->fleet;
    if (!worker->slot) worker->slot = slot_create(fleet, worker->number, worker->pipeline->stop, error);
    SampleRange range = {open->shard.split, open->shard.first + batch->row, 1, batch->count};
    if (!worker->slot || !slot_solve(worker->slot, range, batch->fields, error)) return false;
    batch->slot = worker->slot;

    void (*mark)(const char *) = slot_queue(worker->slot)->device.backend->mark;
    WriteSeconds seconds;
    if (mark) mark("write");
    bool ok = shard_writer_put(open->writer, batch,
                               (fleet->threads + fleet->slot_count - 1) / fleet->slot_count, &seconds, error);
    if (mark) mark(NULL);
    if (ok) count_batch(worker, open, batch, seconds);
    return ok;
}

static void work(void *context, int number) {
    Worker worker = {context, number};
    SolvedRows batch;
    Error error;
    for (OpenShard *open; (open = take_batch(worker.pipeline, &batch));)
        if (!make_batch(&worker, open, &batch, &error)) fail(worker.pipeline, &error);
    if (worker.slot) slot_destroy(worker.slot);
}

// Leaves the shard's entry for the caller to unlist.
static void close_shard(const Pipeline *pipeline, const OpenShard *open) {
    shard_writer_destroy(open->writer);
    backlog_release(pipeline->backlog, open->shard);
}

static void unlist(Pipeline *pipeline, OpenShard *open) {
    OpenShard **link = &pipeline->shards;
    while (*link && *link != open) link = &(*link)->next;
    *link = open->next;
    pipeline->open_count--;
    free(open);
}

static OpenShard *take_full_shard(Pipeline *pipeline) {
    monitor_enter(pipeline->monitor);
    OpenShard *open = NULL;
    for (;;) {
        open = pipeline->shards;
        while (open && (open->is_publishing || open->written < open->shard.count)) open = open->next;
        if (open || pipeline->is_solved) break;
        pthread_cond_wait(&pipeline->has_full_shard, &pipeline->monitor->mutex);
    }
    if (open) open->is_publishing = true;
    monitor_leave(pipeline->monitor);
    return open;
}

// Goes on after a stop or a failure: a shard that is full is worth keeping.
static void publish(void *context, int number) {
    Pipeline *pipeline = context;
    (void)number;
    Error error;
    for (OpenShard *open; (open = take_full_shard(pipeline));) {
        int64_t bytes = 0;
        if (!shard_writer_publish(open->writer, &bytes, &error)) fail(pipeline, &error);
        close_shard(pipeline, open);
        monitor_enter(pipeline->monitor);
        pipeline->tally->bytes += bytes;
        pipeline->tally->shards += bytes > 0;
        pipeline->tally->samples += bytes > 0 ? open->shard.count : 0;
        unlist(pipeline, open);
        monitor_wake(pipeline->monitor);
        monitor_leave(pipeline->monitor);
    }
}

// With plenty of shards to go round, keep a batch ready for every slot. Near the end, leave the rest to
// others.
static bool wants_shard(const Pipeline *pipeline) {
    const Backlog *backlog = pipeline->backlog;
    if (backlog->shards_left == 0) return true; // so that feed() learns that none is left
    if (pipeline->open_count >= pipeline->open_limit) return false;
    int64_t ready = 0, runs = claims_run_count(backlog->claims);
    int filling = filling_count(pipeline, &ready), workers = 0;
    if (runs < pipeline->expected_runs) runs = pipeline->expected_runs;
    if (backlog->share.tasks > 1 || backlog->shards_left >= (runs - 1) * (filling + 1))
        return filling < filling_wanted(pipeline) ||
               ready < (int64_t)pipeline->fleet->slot_count * pipeline->fleet->batch;
    for (const OpenShard *open = pipeline->shards; open; open = open->next) workers += open->workers;
    return filling == 0 && workers < pipeline->fleet->slot_count;
}

static bool open_shard(Pipeline *pipeline, Shard shard, Error *error) {
    const Backlog *backlog = pipeline->backlog;
    OpenShard *open = calloc(1, sizeof *open);
    ShardWriter *writer = open
                              ? shard_writer_create(backlog->layout, shard,
                                                    claims_self(backlog->claims)->name, pipeline->stop, error)
                              : NULL;
    if (!writer) {
        backlog_release(backlog, shard);
        if (!open) return error_no_memory(error);
        free(open);
        // Another run took this one for dead and removed the file. Whoever finishes sees what is missing.
        return disk_file_vanished(error);
    }
    *open = (OpenShard){.shard = shard, .writer = writer};
    monitor_enter(pipeline->monitor);
    OpenShard **link = &pipeline->shards;
    while (*link) link = &(*link)->next;
    *link = open;
    pipeline->open_count++;
    pthread_cond_broadcast(&pipeline->has_batch);
    monitor_leave(pipeline->monitor);
    return true;
}

static void note_offer(Pipeline *pipeline, const Offer *offer) {
    Tally *tally = pipeline->tally;
    monitor_enter(pipeline->monitor);
    if (offer->kind == OFFER_SHARD) pipeline->samples_taken += offer->shard.count;
    tally->elsewhere = tally->wanted - pipeline->backlog->samples_left - pipeline->samples_taken;
    tally->is_waiting = offer->kind == OFFER_WAIT;
    if (tally->is_waiting && pipeline->open_count == 0) tally->waited += offer->pause;
    if (tally->is_waiting)
        pthread_cond_broadcast(
            &pipeline->has_batch); // so that idle workers stop counting the time as `stalled`
    monitor_leave(pipeline->monitor);
}

// Claims and opens shards as the workers need them, until the backlog is empty.
static bool feed(Pipeline *pipeline, Error *error) {
    for (;;) {
        monitor_enter(pipeline->monitor);
        while (!wants_shard(pipeline) && !stop_requested(pipeline->stop))
            monitor_wait(pipeline->monitor, POLL_SECONDS);
        monitor_leave(pipeline->monitor);
        Offer offer;
        if (!backlog_next(pipeline->backlog, &offer, error)) return false;
        note_offer(pipeline, &offer);
        if (offer.kind == OFFER_NONE) return true;
        if (offer.kind == OFFER_SHARD ? !open_shard(pipeline, offer.shard, error)
                                      : !pause_for(offer.pause, pipeline->stop, error))
            return false;
    }
}

static int open_limit(const Fleet *fleet) {
    enum { FILES_A_SHARD = 2, OTHER_FILES = 24, GPU_FILES = 48 };
    double limit = fleet->slot_count + MAX_FILLING + PUBLISHERS;
    int others =
        OTHER_FILES + (fleet->setups[0].device.backend->is_host ? 0 : GPU_FILES * fleet->device_count);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        limit = fmin(limit, ((double)files.rlim_cur - others) / FILES_A_SHARD);
    return (int)fmax(limit, 2);
}

static void start_threads(Pipeline *pipeline, ThreadGroup *threads, int count, ThreadBody *body) {
    Error error;
    if (!threads_start(threads, count, body, pipeline) && !error_no_memory(&error)) fail(pipeline, &error);
}

// `ending` is the flag that tells these threads that no more work will come.
static void join_threads(Pipeline *pipeline, bool *ending, ThreadGroup *threads) {
    monitor_enter(pipeline->monitor);
    *ending = true;
    wake_all(pipeline);
    monitor_leave(pipeline->monitor);
    threads_join(threads);
}

bool pipeline_run(const Fleet *fleet, Backlog *backlog, int64_t expected_runs, int *stop, SharedTally *shared,
                  Error *error) {
    Pipeline pipeline = {
        fleet,
        backlog,
        stop,
        expected_runs,
        open_limit(fleet),
        &shared->monitor,
        &shared->tally,
        PTHREAD_COND_INITIALIZER,
        PTHREAD_COND_INITIALIZER,
        .samples_taken = shared->tally.solved,
    };
    ThreadGroup publishers, workers;
    start_threads(&pipeline, &publishers, PUBLISHERS, publish);
    start_threads(&pipeline, &workers, fleet->slot_count, work);
    if (!feed(&pipeline, error)) fail(&pipeline, error);
    join_threads(&pipeline, &pipeline.is_fed, &workers);

    double solved = clock_now();
    join_threads(&pipeline, &pipeline.is_solved, &publishers);
    monitor_enter(&shared->monitor);
    shared->tally.sync += clock_now() - solved;
    monitor_leave(&shared->monitor);
    while (pipeline.shards) {
        close_shard(&pipeline, pipeline.shards);
        unlist(&pipeline, pipeline.shards);
    }
    if (pipeline.error.kind != ERROR_NONE) *error = pipeline.error;
    return pipeline.error.kind == ERROR_NONE && (!stop_requested(stop) || error_stopped(error));
}
