#include "generator/dataset/pipeline.h"

#include "generator/dataset/shard_writer.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { PUBLISHERS = 4, MAX_FILLING = 16 };

typedef struct OpenShard OpenShard;

typedef struct {
    const Hardware *hardware;
    Backlog *backlog;
    int *stop;
    int64_t expected_runs;
    Executor *solvers, *publishers;
    OpenShard *shards; // only the caller's thread changes this list
    int64_t samples_taken;

    // The monitor guards all below, and the shards' counts.
    Monitor *monitor;
    Tally *tally;
    int open_count; // of the shards that are not yet published
    int busy_workers;
    double idle_since; // the latest change in that number, or in tally->is_waiting
    Error error;
} Pipeline;

struct OpenShard {
    OpenShard *next;
    Pipeline *pipeline;
    Shard shard;
    ShardWriter *writer;    // NULL once it is closed
    int64_t begun, written; // samples
    Job solving, publishing;
};

// Keeps the first error, and is false. The other threads then fail with ERROR_STOPPED, which is not kept.
static bool fail(Pipeline *pipeline, const Error *error) {
    monitor_enter(pipeline->monitor);
    if (pipeline->error.kind == ERROR_NONE && error->kind != ERROR_STOPPED) pipeline->error = *error;
    __atomic_store_n(pipeline->stop, 1, __ATOMIC_RELAXED);
    monitor_wake(pipeline->monitor);
    monitor_leave(pipeline->monitor);
    return false;
}

// Writers on one file queue for its lock, so fill twice as many as there are writers at a time. But no more:
// a stopped run loses its unfinished shards, and other runs may have nothing to do.
static int filling_wanted(const Pipeline *pipeline) {
    const Tally *tally = pipeline->tally;
    double busy = tally->draw + tally->solve + tally->copy + tally->pack + tally->write;
    // Until a batch has been timed, take it that a GPU's workers only write, and a CPU's only solve.
    double share = busy > 0 ? tally->write / busy : !pipeline->hardware->setups[0].device.backend->is_host;
    double writers = pipeline->hardware->worker_count * share;
    return (int)fmax(1, fmin(round(2 * writers), fmin(pipeline->hardware->worker_count, MAX_FILLING)));
}

// Within the monitor. Adds up the time for which workers have lacked a shard of this run's own.
static void count_idle_time(Pipeline *pipeline) {
    double now = clock_now();
    if (!pipeline->tally->is_waiting)
        pipeline->tally->stalled +=
            (now - pipeline->idle_since) * (pipeline->hardware->worker_count - pipeline->busy_workers);
    pipeline->idle_since = now;
}

static void close_shard(OpenShard *open) {
    shard_writer_destroy(open->writer);
    open->writer = NULL;
    backlog_release(open->pipeline->backlog, open->shard);
}

// Publishing goes on after a stop or a failure, since a shard that is full is worth keeping.
static bool publish(void *context, Worker *worker, int64_t first, int count, Error *error) {
    (void)worker, (void)first, (void)count;
    OpenShard *open = context;
    Pipeline *pipeline = open->pipeline;
    int64_t bytes = 0;
    bool published = shard_writer_publish(open->writer, &bytes, error) || fail(pipeline, error);
    close_shard(open);
    monitor_enter(pipeline->monitor);
    pipeline->tally->bytes += bytes;
    pipeline->tally->shards += bytes > 0;
    pipeline->tally->samples += bytes > 0 ? open->shard.count : 0;
    pipeline->open_count--;
    monitor_wake(pipeline->monitor);
    monitor_leave(pipeline->monitor);
    return published;
}

static void begin_batch(OpenShard *open, int count) {
    Pipeline *pipeline = open->pipeline;
    monitor_enter(pipeline->monitor);
    count_idle_time(pipeline);
    pipeline->busy_workers++;
    open->begun += count;
    monitor_wake(pipeline->monitor);
    monitor_leave(pipeline->monitor);
}

static void end_batch(OpenShard *open, int count, WorkerSeconds solving, WriteSeconds writing) {
    Pipeline *pipeline = open->pipeline;
    Tally *tally = pipeline->tally;
    monitor_enter(pipeline->monitor);
    count_idle_time(pipeline);
    pipeline->busy_workers--;
    tally->setup += solving.setup;
    tally->draw += solving.draw;
    tally->solve += solving.solve;
    tally->copy += solving.copy;
    tally->pack += solving.digest + writing.pack;
    tally->write += writing.write;
    tally->solved += count;
    executor_spread(pipeline->solvers, filling_wanted(pipeline));
    open->written += count;
    if (open->written == open->shard.count) executor_submit(pipeline->publishers, &open->publishing);
    if (open->begun == open->shard.count) monitor_wake(pipeline->monitor);
    monitor_leave(pipeline->monitor);
}

static bool make_batch(void *context, Worker *worker, int64_t row, int count, Error *error) {
    OpenShard *open = context;
    const Hardware *hardware = worker->hardware;
    void (*mark)(const char *) = hardware->setups[0].device.backend->mark;
    begin_batch(open, count);
    worker->seconds = (WorkerSeconds){0};
    SolvedRows batch = {row, count, worker};
    SampleRange range = {open->shard.split, open->shard.first + row, 1, count};
    if (!worker_solve_into(worker, range, NULL, 0, error) ||
        !worker_download_digested(worker, batch.fields, error))
        return fail(open->pipeline, error);
    WriteSeconds seconds;
    int threads = (hardware->threads + hardware->worker_count - 1) / hardware->worker_count;
    if (mark) mark("write");
    bool written = shard_writer_put(open->writer, &batch, threads, &seconds, error);
    if (mark) mark(NULL);
    if (written) end_batch(open, count, worker->seconds, seconds);
    return written || fail(open->pipeline, error);
}

// ---- On the caller's thread

static int open_limit(const Hardware *hardware) {
    enum { FILES_A_SHARD = 2, OTHER_FILES = 24, GPU_FILES = 48 };
    double limit = hardware->worker_count + MAX_FILLING + PUBLISHERS;
    int others =
        OTHER_FILES + (hardware->setups[0].device.backend->is_host ? 0 : GPU_FILES * hardware->device_count);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        limit = fmin(limit, ((double)files.rlim_cur - others) / FILES_A_SHARD);
    return (int)fmax(limit, 2);
}

// With plenty of shards to go round, keep a batch ready for every worker. Near the end, leave the rest to
// other runs.
static bool wants_shard(const Pipeline *pipeline, int limit) {
    const Backlog *backlog = pipeline->backlog;
    const Hardware *hardware = pipeline->hardware;
    if (backlog->shards_left == 0) return true; // so that feed() learns that none is left
    if (pipeline->open_count >= limit) return false;
    int64_t filling = 0, ready = 0, runs = claims_run_count(backlog->claims);
    for (const OpenShard *open = pipeline->shards; open; open = open->next) {
        filling += open->begun < open->shard.count;
        ready += open->shard.count - open->begun;
    }
    if (runs < pipeline->expected_runs) runs = pipeline->expected_runs;
    if (backlog->share.tasks > 1 || backlog->shards_left >= (runs - 1) * (filling + 1))
        return filling < filling_wanted(pipeline) ||
               ready < (int64_t)hardware->worker_count * hardware->batch;
    return filling == 0 && pipeline->busy_workers < hardware->worker_count;
}

static bool open_shard(Pipeline *pipeline, Shard shard, Error *error) {
    const Backlog *backlog = pipeline->backlog;
    const char *owner = claims_self(backlog->claims)->name;
    ShardWriter *writer = shard_writer_create(backlog->layout, shard, owner, pipeline->stop, error);
    OpenShard *open = writer ? malloc(sizeof *open) : NULL;
    if (!open) {
        if (writer) shard_writer_destroy(writer);
        backlog_release(backlog, shard);
        // If another run took this one for dead and removed the file, whoever finishes sees what is missing.
        return writer ? error_no_memory(error) : disk_is_gone(error->system_error);
    }
    *open = (OpenShard){pipeline->shards,
                        pipeline,
                        shard,
                        writer,
                        .solving = {make_batch, open, shard.count, pipeline->hardware->batch},
                        .publishing = {publish, open, 1, 1}};
    pipeline->shards = open;
    monitor_enter(pipeline->monitor);
    pipeline->open_count++;
    monitor_leave(pipeline->monitor);
    executor_submit(pipeline->solvers, &open->solving);
    return true;
}

// Frees the shards whose jobs end within `seconds`.
static void free_shards(Pipeline *pipeline, double seconds) {
    for (OpenShard **link = &pipeline->shards, *open; (open = *link);) {
        if (executor_wait(pipeline->solvers, &open->solving, seconds) &&
            executor_wait(pipeline->publishers, &open->publishing, seconds)) {
            if (open->writer) close_shard(open);
            *link = open->next;
            free(open);
        } else {
            link = &open->next;
        }
    }
}

static void note_offer(Pipeline *pipeline, const Offer *offer) {
    Tally *tally = pipeline->tally;
    if (offer->kind == OFFER_SHARD) pipeline->samples_taken += offer->shard.count;
    monitor_enter(pipeline->monitor);
    count_idle_time(pipeline);
    tally->elsewhere = tally->wanted - pipeline->backlog->samples_left - pipeline->samples_taken;
    tally->is_waiting = offer->kind == OFFER_WAIT;
    if (tally->is_waiting && pipeline->open_count == 0) tally->waited += offer->pause;
    monitor_leave(pipeline->monitor);
}

// Claims and opens shards as the workers need them, until the backlog is empty.
static bool feed(Pipeline *pipeline, Error *error) {
    for (int limit = open_limit(pipeline->hardware);; free_shards(pipeline, 0)) {
        monitor_enter(pipeline->monitor);
        while (!wants_shard(pipeline, limit) && !stop_requested(pipeline->stop))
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

bool pipeline_run(const Hardware *hardware, Backlog *backlog, int64_t expected_runs, int *stop,
                  SharedTally *shared, Error *error) {
    Pipeline pipeline = {hardware,
                         backlog,
                         stop,
                         expected_runs,
                         .samples_taken = shared->tally.solved,
                         .monitor = &shared->monitor,
                         .tally = &shared->tally,
                         .idle_since = clock_now()};
    pipeline.publishers = executor_create(NULL, PUBLISHERS, NULL, error);
    pipeline.solvers =
        pipeline.publishers ? executor_create(hardware, hardware->worker_count, stop, error) : NULL;
    if (pipeline.solvers) executor_spread(pipeline.solvers, filling_wanted(&pipeline));
    if (!pipeline.solvers || !feed(&pipeline, error)) fail(&pipeline, error);
    for (const OpenShard *open = pipeline.shards; open; open = open->next)
        (void)executor_wait(pipeline.solvers, &open->solving, -1);

    double solved = clock_now();
    free_shards(&pipeline, -1);
    executor_destroy(pipeline.solvers);
    executor_destroy(pipeline.publishers);
    monitor_enter(&shared->monitor);
    shared->tally.sync += clock_now() - solved;
    monitor_leave(&shared->monitor);
    if (pipeline.error.kind != ERROR_NONE) *error = pipeline.error;
    return pipeline.error.kind == ERROR_NONE && (!stop_requested(stop) || error_stopped(error));
}
