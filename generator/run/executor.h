// The pool of threads on which everything is solved, and which other parallel work uses too. Each thread has
// a worker, and takes pieces of the jobs in the order of their submission. So solving, copying and writing
// overlap.
#ifndef WAVEGEN_EXECUTOR_H
#define WAVEGEN_EXECUTOR_H

#include "generator/run/worker.h"

// Does a piece of a job: `count` of its items, from `first` on.
typedef bool Task(void *context, Worker *worker, int64_t first, int count, Error *error);

// Set the first five members and zero the rest. A job that is all zero counts as ended.
typedef struct Job {
    Task *task;
    void *context;
    int64_t count;        // of items
    int piece_size;       // the most items in a piece
    const Device *device; // if not NULL, only the workers on this device of the hardware take part

    // Once a piece fails, no further ones begin. Those before it have begun already, so the earliest failure
    // is found whichever thread is quicker.
    int64_t failed_at; // that piece's first item, or `count`
    Error error;

    int64_t taken; // items whose pieces have begun
    int running;   // pieces under way
    struct Job *next;
} Job;

typedef struct Executor Executor;

// The threads block signals. The hardware, which is NULL if no task uses its worker, and `stop` must outlive
// them.
Executor *executor_create(const Hardware *hardware, int threads, const int *stop, Error *error);
// Waits for the pieces under way, and abandons the others. Accepts NULL.
void executor_destroy(Executor *executor);

// From any thread. Leave the job alone until it has ended.
void executor_submit(Executor *executor, Job *job);
// Whether the job has ended. Waits without limit if `seconds` is negative.
bool executor_wait(Executor *executor, const Job *job, double seconds);
// Whether no piece failed. Call it only once the job has ended.
bool job_succeeded(const Job *job, Error *error);

// Does one last job, and destroys the executor. False for NULL.
bool executor_finish(Executor *executor, Job job, Error *error);
// Does one job on an executor of its own, with no more threads than the job has pieces.
bool executor_run(const Hardware *hardware, int threads, Job job, Error *error);

// Spreads the threads evenly over the `jobs` oldest jobs. By default they all take the oldest.
void executor_spread(Executor *executor, int jobs);

#endif
