#include "generator/base/waiting.h"

#include "kernels/core/threads.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? (double)now.tv_sec + 1e-9 * (double)now.tv_nsec : 0;
}

double clock_now(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

static struct timespec timespec_of(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
}

bool pause_for(double seconds, const int *stop, Error *error) {
    for (double end = clock_now() + seconds; !stop_requested(stop);) {
        double left = end - clock_now();
        if (left <= 0) return true;
        struct timespec nap = timespec_of(fmin(left, POLL_SECONDS));
        (void)nanosleep(&nap, NULL);
    }
    return error_stopped(error);
}

bool condition_create(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0) return false;
    bool made = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
                pthread_cond_init(condition, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    return made;
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline) {
    struct timespec end = timespec_of(deadline);
    return pthread_cond_timedwait(condition, mutex, &end) == 0;
}

void monitor_enter(Monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

void monitor_leave(Monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

void monitor_wake(Monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

// A statically initialised condition variable goes by the wall clock. If that is set back, one wait is
// longer.
void monitor_wait(Monitor *monitor, double seconds) {
    (void)condition_wait_until(&monitor->changed, &monitor->mutex, seconds_on(CLOCK_REALTIME) + seconds);
}

struct Ticker {
    double seconds;
    void (*tick)(void *context);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool is_stopped;
    ThreadGroup thread;
};

static void keep_ticking(void *context, int number) {
    (void)number;
    for (Ticker *ticker = context;; ticker->tick(ticker->context)) {
        double due = clock_now() + ticker->seconds;
        pthread_mutex_lock(&ticker->lock);
        while (!ticker->is_stopped && condition_wait_until(&ticker->stopped, &ticker->lock, due)) continue;
        bool is_stopped = ticker->is_stopped;
        pthread_mutex_unlock(&ticker->lock);
        if (is_stopped) return;
    }
}

Ticker *ticker_start(double seconds, void (*tick)(void *context), void *context) {
    Ticker *ticker = malloc(sizeof *ticker);
    if (!ticker) return NULL;
    *ticker = (Ticker){seconds, tick, context, PTHREAD_MUTEX_INITIALIZER};
    if (!condition_create(&ticker->stopped)) {
        free(ticker);
        return NULL;
    }
    if (threads_start(&ticker->thread, 1, keep_ticking, ticker)) return ticker;
    ticker_stop(ticker);
    return NULL;
}

void ticker_stop(Ticker *ticker) {
    if (!ticker) return;
    pthread_mutex_lock(&ticker->lock);
    ticker->is_stopped = true;
    pthread_cond_signal(&ticker->stopped);
    pthread_mutex_unlock(&ticker->lock);
    threads_join(&ticker->thread);
    pthread_cond_destroy(&ticker->stopped);
    free(ticker);
}
