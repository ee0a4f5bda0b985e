// Shards from the backlog to the disk. The caller's thread claims and lays out shards, an executor's workers
// solve and write batches, and a few more threads seal and publish, so no stage waits for another.
#include "generator/dataset/generation.h"
#include "generator/dataset/shard_writer.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { PUBLISHERS = 4, MAX_FILLING = 16 };

typedef struct {
    Generation *run;
    const Hardware *hardware;
    Executor *solvers, *publishers;
    struct OpenShard *shards; // only the caller's thread changes this list

    Monitor monitor; // guards all below, the run's tally and the shards' counts
    int open_count;  // of the shards that are not yet published
    int busy_workers;
    Error error;
} Pipeline;

typedef struct OpenShard {
    struct OpenShard *next;
    Pipeline *pipeline;
    ShardWriter writer;
    int64_t begun, written; // counts of its samples
    Job solving, publishing;
} OpenShard;

// Keeps the first error, and is false. The other threads then fail with ERROR_STOPPED, which is not kept.
static bool fail(Pipeline *pipeline, const Error *error) {
    monitor_enter(&pipeline->monitor);
    if (pipeline->error.kind == ERROR_NONE && error->kind != ERROR_STOPPED) pipeline->error = *error;
    __atomic_store_n(pipeline->run->folder.stop, 1, __ATOMIC_RELAXED);
    monitor_wake(&pipeline->monitor);
    monitor_leave(&pipeline->monitor);
    return false;
}

// Writers on one file queue for its lock, so twice as many shards are filled at once as workers are writing
// at a time. More would do harm: a stopped run loses its unfinished shards, and other runs may lack work.
// Until a batch has been timed, the share of time spent on writing is taken to be 1 on a GPU and 0 on a CPU.
static int filling_wanted(const Pipeline *pipeline) {
    const Tally *tally = &pipeline->run->tally;
    int workers = pipeline->hardware->worker_count;
    double share = tally->busy > 0 ? tally->writing / tally->busy
                                   : !pipeline->hardware->setups[0].device.backend->is_host;
    return (int)fmax(1, fmin(round(2 * workers * share), fmin(workers, MAX_FILLING)));
}

static void close_shard(OpenShard *open) {
    shard_writer_close(&open->writer);
    backlog_release(&open->pipeline->run->backlog, open->writer.shard);
}

// Publishing goes on after a stop or a failure, since a shard that is full is worth keeping.
static bool publish(void *context, Worker *worker, int64_t first, int count, Error *error) {
    (void)worker, (void)first, (void)count;
    OpenShard *open = context;
    Pipeline *pipeline = open->pipeline;
    int64_t bytes = 0;
    bool published = shard_writer_publish(&open->writer, &bytes, error) || fail(pipeline, error);
    close_shard(open);
    monitor_enter(&pipeline->monitor);
    pipeline->run->tally.bytes += bytes;
    pipeline->run->tally.shards += bytes > 0;
    pipeline->run->tally.samples += bytes > 0 ? open->writer.shard.count : 0;
    pipeline->open_count--;
    monitor_wake(&pipeline->monitor);
    monitor_leave(&pipeline->monitor);
    return published;
}

// The caller's thread is woken only when the shard has no batch left to begin, or is running short of them.
static void begin_batch(OpenShard *open, int count) {
    Pipeline *pipeline = open->pipeline;
    monitor_enter(&pipeline->monitor);
    pipeline->busy_workers++;
    open->begun += count;
    if (open->writer.shard.count - open->begun <
        (int64_t)pipeline->hardware->worker_count * pipeline->hardware->batch)
        monitor_wake(&pipeline->monitor);
    monitor_leave(&pipeline->monitor);
}

static void end_batch(OpenShard *open, int count, WorkerSeconds seconds, double packing, double writing) {
    Pipeline *pipeline = open->pipeline;
    Tally *tally = &pipeline->run->tally;
    stage_advance(pipeline->run->folder.stage, count);
    monitor_enter(&pipeline->monitor);
    int was_wanted = filling_wanted(pipeline);
    pipeline->busy_workers--;
    tally->seconds.setup += seconds.setup;
    tally->seconds.draw += seconds.draw;
    tally->seconds.solve += seconds.solve;
    tally->seconds.copy += seconds.copy;
    tally->seconds.digest += seconds.digest + packing;
    tally->writing += writing;
    tally->busy += seconds.draw + seconds.solve + seconds.copy + seconds.digest + packing + writing;
    tally->solved += count;
    int wanted = filling_wanted(pipeline);
    if (wanted != was_wanted) executor_spread(pipeline->solvers, wanted);
    open->written += count;
    if (open->written == open->writer.shard.count) executor_submit(pipeline->publishers, &open->publishing);
    if (open->begun == open->writer.shard.count || wanted > was_wanted) monitor_wake(&pipeline->monitor);
    monitor_leave(&pipeline->monitor);
}

static bool make_batch(void *context, Worker *worker, int64_t row, int count, Error *error) {
    OpenShard *open = context;
    void (*mark)(const char *) = worker->hardware->setups[0].device.backend->mark;
    begin_batch(open, count);
    worker->seconds = (WorkerSeconds){0};
    const void *fields[MAX_OUTPUTS];
    SampleRange range = {open->writer.shard.split, open->writer.shard.first + row, 1, count};
    if (!worker_solve_into(worker, range, NULL, 0, error) || !worker_download_digested(worker, fields, error))
        return fail(open->pipeline, error);
    double began = clock_now(), writing = 0;
    if (mark) mark("write");
    bool written = shard_writer_put(&open->writer, worker, fields, &writing, error);
    if (mark) mark(NULL);
    if (written) end_batch(open, count, worker->seconds, clock_now() - began - writing, writing);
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

// While there are enough shards for all runs, this run keeps a batch ready for every worker. Near the end it
// takes a shard only for an idle worker, and leaves the rest to the other runs.
static bool wants_shard(const Pipeline *pipeline, int limit) {
    const Backlog *backlog = &pipeline->run->backlog;
    const Hardware *hardware = pipeline->hardware;
    if (pipeline->open_count >= limit) return false;
    int64_t filling = 0, ready = 0, runs = claims_run_count(pipeline->run->folder.claims);
    for (const OpenShard *open = pipeline->shards; open; open = open->next) {
        filling += open->begun < open->writer.shard.count;
        ready += open->writer.shard.count - open->begun;
    }
    if (runs < pipeline->run->expected_runs) runs = pipeline->run->expected_runs;
    if (backlog->share.tasks > 1 || backlog->shards_left >= (runs - 1) * (filling + 1))
        return filling < filling_wanted(pipeline) ||
               ready < (int64_t)hardware->worker_count * hardware->batch;
    return filling == 0 && pipeline->busy_workers < hardware->worker_count;
}

static bool open_shard(Pipeline *pipeline, Shard shard, Error *error) {
    OpenShard *open = memory_allocate(1, sizeof *open, error);
    if (!open) return backlog_release(&pipeline->run->backlog, shard), false;
    *open = (OpenShard){pipeline->shards, pipeline, .publishing = {publish, open, 1, 1}};
    open->solving = (Job){make_batch, open, shard.count, pipeline->hardware->batch};
    if (!shard_writer_open(&open->writer, &pipeline->run->folder, shard, error)) {
        close_shard(open);
        free(open);
        // If another run took this one for dead and removed the file, whoever finishes sees what is missing.
        return disk_is_gone(error->system_error);
    }
    pipeline->shards = open;
    monitor_enter(&pipeline->monitor);
    pipeline->open_count++;
    monitor_leave(&pipeline->monitor);
    executor_submit(pipeline->solvers, &open->solving);
    return true;
}

// Frees the shards whose jobs end within `seconds`.
static void free_shards(Pipeline *pipeline, double seconds) {
    for (OpenShard **link = &pipeline->shards, *open; (open = *link);) {
        if (executor_wait(pipeline->solvers, &open->solving, seconds) &&
            executor_wait(pipeline->publishers, &open->publishing, seconds)) {
            if (open->written < open->writer.shard.count) close_shard(open);
            *link = open->next;
            free(open);
        } else {
            link = &open->next;
        }
    }
}

// Claims and opens shards as the workers need them, until the backlog is empty.
static bool feed(Pipeline *pipeline, Error *error) {
    Backlog *backlog = &pipeline->run->backlog;
    const Folder *folder = &pipeline->run->folder;
    for (int limit = open_limit(pipeline->hardware); backlog->shards_left > 0; free_shards(pipeline, 0)) {
        monitor_enter(&pipeline->monitor);
        while (!wants_shard(pipeline, limit) && !stop_requested(folder->stop))
            monitor_wait(&pipeline->monitor, POLL_SECONDS);
        bool is_idle = pipeline->open_count == 0;
        monitor_leave(&pipeline->monitor);
        int64_t left = backlog->samples_left;
        Shard shard;
        double pause = 0;
        if (!backlog_next(backlog, &shard, &pause, error)) return false;
        stage_advance(folder->stage, left - backlog->samples_left - shard.count); // what other runs have made
        if (folder->stage)
            folder->stage->name = is_idle && pause > 0 ? "waiting for other runs" : MAKING_SAMPLES;
        if (is_idle) pipeline->run->tally.waited += pause;
        if (shard.count ? !open_shard(pipeline, shard, error) : !pause_for(pause, folder->stop, error))
            return false;
    }
    return true;
}

bool pipeline_run(Generation *run, Error *error) {
    const Folder *folder = &run->folder;
    const Hardware *hardware = &run->hardware;
    Pipeline pipeline = {run, hardware, .monitor = MONITOR_START};
    stage_begin(folder->stage, NULL, run->backlog.samples); // feed() names it
    stage_advance(folder->stage, run->backlog.samples - run->backlog.samples_left);
    pipeline.publishers = executor_create(NULL, PUBLISHERS, NULL, error);
    if (pipeline.publishers)
        pipeline.solvers = executor_create(hardware, hardware->worker_count, folder->stop, error);
    if (pipeline.solvers) executor_spread(pipeline.solvers, filling_wanted(&pipeline));
    if (!pipeline.solvers || !feed(&pipeline, error)) fail(&pipeline, error);
    free_shards(&pipeline, -1);
    executor_destroy(pipeline.solvers);
    executor_destroy(pipeline.publishers);
    if (pipeline.error.kind != ERROR_NONE) *error = pipeline.error;
    return pipeline.error.kind == ERROR_NONE && (!stop_requested(folder->stop) || error_stopped(error));
}
