// How fast the hardware makes samples when nothing has to take them.
#include "generator/base/waiting.h"
#include "generator/run/executor.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    pthread_barrier_t ready; // a rate is only true if all workers run at once
    double seconds, began;
    atomic_llong samples;
} Round;

// The samples are not judged, since a forecast may time a run that ends before a wave reaches any receiver.
static bool solve_for_a_while(void *context, Worker *worker, int64_t piece, int count, Error *error) {
    (void)count;
    Round *round = context;
    const Hardware *hardware = worker->hardware;
    bool solved = worker_reserve(worker, ARRANGE_FIELDS, error);
    pthread_barrier_wait(&round->ready);
    double began = clock_now();
    if (piece == 0) round->began = began;
    do {
        int64_t first = atomic_fetch_add(&round->samples, hardware->batch);
        SampleRange range = {first_split(hardware->ensemble->samples), first, 1, hardware->batch};
        solved = solved && worker_draw(worker, range, 0, error) && worker_run(worker, NULL, 0, error);
    } while (solved && clock_now() < began + round->seconds);
    return solved;
}

bool hardware_time(const Hardware *hardware, double seconds, double *samples_per_second, Error *error) {
    Round round = {0};
    if (pthread_barrier_init(&round.ready, NULL, (unsigned)hardware->worker_count) != 0)
        return error_no_memory(error);
    Executor *executor = executor_create(hardware, hardware->worker_count, NULL, error);
    bool timed = executor != NULL;
    // The first round is a warm-up. It counts only if it is so long that cold caches make no difference.
    double elapsed = 0;
    for (int r = 0; timed && r < 2 && elapsed < fmax(2 * seconds, 1); r++) {
        round.seconds = r * seconds;
        round.samples = 0;
        Job job = {solve_for_a_while, &round, hardware->worker_count, 1};
        executor_submit(executor, &job);
        timed = executor_wait(executor, &job, -1) && job_succeeded(&job, error);
        elapsed = clock_now() - round.began;
        *samples_per_second = (double)round.samples / elapsed;
    }
    executor_destroy(executor);
    pthread_barrier_destroy(&round.ready);
    return timed;
}
