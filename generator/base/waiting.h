// The clock, and waiting for other threads and processes in a way that a stop request can cut short.
#ifndef WAVEGEN_WAITING_H
#define WAVEGEN_WAITING_H

#include "kernels/core/error.h"

#include <pthread.h>

// Seconds since an arbitrary moment; never runs backward.
double clock_now(void);

// A stop request is only a flag, since a signal handler sets it. Waits check it this often, in seconds.
#define POLL_SECONDS 0.1

#define error_stopped(error) error_set(error, ERROR_STOPPED, "stopped; run the same command again to finish")

static inline bool stop_requested(const int *stop) {
    return stop && __atomic_load_n(stop, __ATOMIC_RELAXED);
}

// False if asked to stop.
bool pause_for(double seconds, const int *stop, Error *error);

// A condition variable whose deadlines are times of clock_now, which no change of the date disturbs.
bool condition_create(pthread_cond_t *condition);
// With the mutex held. False once the deadline has passed.
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline);

// A mutex, and a condition variable to announce changes to what it guards.
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Monitor;

#define MONITOR_START                                                                                        \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

void monitor_enter(Monitor *monitor);
void monitor_leave(Monitor *monitor);
void monitor_wake(Monitor *monitor);
// Call it inside the monitor. Returns when woken, and after `seconds` at the latest.
void monitor_wait(Monitor *monitor, double seconds);

// Calls a function on a thread of its own, and waits `seconds` before each call. NULL if there is no memory
// or no thread to be had.
typedef struct Ticker Ticker;
Ticker *ticker_start(double seconds, void (*tick)(void *context), void *context);
// Waits only for a call that is under way, and frees the ticker. Accepts NULL.
void ticker_stop(Ticker *ticker);

#endif
