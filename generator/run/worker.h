// A worker draws, solves and judges one batch at a time, on a CUDA stream or on some CPU threads.
#ifndef WAVEGEN_WORKER_H
#define WAVEGEN_WORKER_H

#include "generator/run/batch_pool.h"
#include "generator/run/digest.h"
#include "generator/run/hardware.h"

// Samples first, first + stride, ... of a split; or with `indices`, those at these places in that list.
typedef struct {
    Split split;
    int64_t first, stride;
    int count; // at most the hardware's batch
    const int64_t *indices;
} SampleRange;

static inline int64_t range_sample(SampleRange range, int i) {
    int64_t place = range.first + i * range.stride;
    return range.indices ? range.indices[place] : place;
}

typedef struct {
    double setup, draw, solve, digest, copy;
} WorkerSeconds;

// Set the first members and zero the rest. It takes its memory on first use, and worker_close frees that.
typedef struct Worker {
    const Hardware *hardware;
    int number;      // it runs on the hardware's device number % device_count
    const int *stop; // optional; setting it makes calls fail soon with ERROR_STOPPED

    // The latest batch.
    SampleRange range;
    unsigned given; // bit m for each map m that the caller supplies
    RecipeBook book;
    char **parameters; // for each sample, the JSON of what was drawn

    Solver *solver;
    Results results;          // memory on the device, for callers that bring no results of their own
    void *staging;            // pinned memory for a copy of those on the host
    const void *partial_sums; // of the latest digests, on the host
    bool *family_is_sound;    // for each family, whether its pilots have shown that (judge.c)
    WorkerSeconds seconds;
} Worker;

// Creates its solver, unless it has one. The calls that solve do this themselves.
bool worker_open(Worker *worker, Error *error);
// Frees its memory; the next call opens it again. After a failure of the device or of memory, it must be
// closed before it is used again.
void worker_close(Worker *worker);

// Draws, solves and judges the range, into samples `first`, ... of results on the worker's device.
bool worker_solve_into(Worker *worker, SampleRange range, const Results *results, int first, Error *error);
// The same, and then as worker_download.
bool worker_solve(Worker *worker, SampleRange range, const void *fields[MAX_OUTPUTS], Error *error);

// ---- The single steps

// Fills the book and the parameters.
bool worker_draw(Worker *worker, SampleRange range, unsigned given, Error *error);
// Solves the book, and waits. NULL stands for the worker's own results, which are arranged as in a shard.
bool worker_run(Worker *worker, const Results *results, int first, Error *error);
// Fails for the first sample that must not be used, and names it, the cause and the remedy.
bool worker_judge(Worker *worker, Error *error);
// fields[f] is the batch's output f (output_list) on the host, and lasts until the next run.
bool worker_download(Worker *worker, const void *fields[MAX_OUTPUTS], Error *error);
// The same, with the partial sums from which worker_digest then makes a sample's digest, on any thread.
bool worker_download_digested(Worker *worker, const void *fields[MAX_OUTPUTS], Error *error);
void worker_digest(const Worker *worker, const void *const fields[MAX_OUTPUTS], int sample, Digest *digest,
                   uint32_t *frame_crcs);
// Gives rows `first`, ... of the buffer the batch's indices, families and parameters.
void worker_label(Worker *worker, BatchBuffer *buffer, int first);

// Opens the worker, and allocates its own results in this arrangement unless it has some.
bool worker_reserve(Worker *worker, Arrangement arrangement, Error *error);
// The memory that those take on the device, and with a GPU on the host too.
size_t worker_result_bytes(const Setup *setup, Arrangement arrangement);
// Queues the copy of a part of those results to the host, and returns its place there.
const void *worker_copy_to_host(Worker *worker, const void *values, size_t bytes);

#endif
