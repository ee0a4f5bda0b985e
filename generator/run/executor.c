#include "generator/run/executor.h"

#include "generator/base/waiting.h"
#include "kernels/core/threads.h"

#include <signal.h>
#include <stdlib.h>

#define CENTURY 3e9 // seconds

struct Executor {
    const Hardware *hardware;
    const int *stop;
    ThreadGroup threads;

    pthread_mutex_t lock; // guards the members below, and every submitted job
    pthread_cond_t has_work, has_ended;
    Job *jobs;  // a list of those that have items which no thread has taken
    int spread; // see executor_spread
    bool is_closing;
};

static bool has_ended(const Job *job) {
    return job->taken >= job->failed_at && !job->running;
}

static void unlist(Executor *executor, const Job *job) {
    Job **link = &executor->jobs;
    while (*link && *link != job) link = &(*link)->next;
    if (*link) *link = job->next;
}

static Job *choose_job(const Executor *executor, const Device *device) {
    Job *best = NULL;
    int choices = executor->spread;
    for (Job *job = executor->jobs; job && choices > 0; job = job->next) {
        if (job->device && job->device != device) continue;
        if (!best || job->running < best->running) best = job;
        choices--;
    }
    return best;
}

// The caller holds the lock, which is free while the task runs.
static void do_piece(Executor *executor, Job *job, Worker *worker) {
    int64_t first = job->taken;
    int count = job->count - first < job->piece_size ? (int)(job->count - first) : job->piece_size;
    job->taken += count;
    job->running++;
    if (job->taken == job->count) unlist(executor, job);
    pthread_mutex_unlock(&executor->lock);
    Error error;
    bool done = job->task(job->context, worker, first, count, &error);
    pthread_mutex_lock(&executor->lock);
    job->running--;
    if (!done && first < job->failed_at) {
        job->failed_at = first;
        job->error = error;
        unlist(executor, job);
    }
    if (has_ended(job)) pthread_cond_broadcast(&executor->has_ended);
}

static void serve(void *context, int number) {
    Executor *executor = context;
    const Hardware *hardware = executor->hardware;
    const Device *device = hardware ? &hardware->setups[number % hardware->device_count].device : NULL;
    Worker worker = {hardware, number, executor->stop};
    pthread_mutex_lock(&executor->lock);
    while (!executor->is_closing) {
        Job *job = choose_job(executor, device);
        if (job)
            do_piece(executor, job, &worker);
        else
            pthread_cond_wait(&executor->has_work, &executor->lock);
    }
    pthread_mutex_unlock(&executor->lock);
    worker_close(&worker);
}

// The threads block all signals but faults, and so leave them to the host program's own threads.
static bool start_threads(Executor *executor, int count, Error *error) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
    bool has_blocked = pthread_sigmask(SIG_BLOCK, &blocked, &before) == 0;
    bool started =
        threads_start(&executor->threads, count, serve, executor) || threads_fail(error, "use fewer threads");
    if (has_blocked) pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

Executor *executor_create(const Hardware *hardware, int threads, const int *stop, Error *error) {
    Executor *executor = malloc(sizeof *executor);
    if (executor)
        *executor =
            (Executor){hardware, stop, {0}, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .spread = 1};
    if (!executor || !condition_create(&executor->has_ended)) {
        free(executor);
        return (void)error_no_memory(error), NULL;
    }
    if (start_threads(executor, threads, error)) return executor;
    executor_destroy(executor);
    return NULL;
}

void executor_destroy(Executor *executor) {
    if (!executor) return;
    pthread_mutex_lock(&executor->lock);
    executor->is_closing = true;
    pthread_cond_broadcast(&executor->has_work);
    pthread_mutex_unlock(&executor->lock);
    threads_join(&executor->threads);
    pthread_cond_destroy(&executor->has_ended);
    pthread_cond_destroy(&executor->has_work);
    pthread_mutex_destroy(&executor->lock);
    free(executor);
}

void executor_submit(Executor *executor, Job *job) {
    pthread_mutex_lock(&executor->lock);
    job->failed_at = job->count;
    Job **link = &executor->jobs;
    while (*link) link = &(*link)->next;
    if (job->count) *link = job;
    pthread_cond_broadcast(&executor->has_work);
    pthread_mutex_unlock(&executor->lock);
}

bool executor_wait(Executor *executor, const Job *job, double seconds) {
    double end = clock_now() + (seconds >= 0 && seconds < CENTURY ? seconds : CENTURY);
    pthread_mutex_lock(&executor->lock);
    while (!has_ended(job) && seconds != 0 &&
           condition_wait_until(&executor->has_ended, &executor->lock, end))
        continue;
    bool ended = has_ended(job);
    pthread_mutex_unlock(&executor->lock);
    return ended;
}

bool job_succeeded(const Job *job, Error *error) {
    if (job->failed_at < job->count) *error = job->error;
    return job->failed_at == job->count;
}

bool executor_finish(Executor *executor, Job job, Error *error) {
    if (!executor) return false;
    executor_submit(executor, &job);
    bool done = executor_wait(executor, &job, -1) && job_succeeded(&job, error);
    executor_destroy(executor);
    return done;
}

bool executor_run(const Hardware *hardware, int threads, Job job, Error *error) {
    int64_t pieces = (job.count + job.piece_size - 1) / job.piece_size;
    return executor_finish(executor_create(hardware, threads < pieces ? threads : (int)pieces, NULL, error),
                           job, error);
}

void executor_spread(Executor *executor, int jobs) {
    pthread_mutex_lock(&executor->lock);
    executor->spread = jobs;
    pthread_mutex_unlock(&executor->lock);
}
