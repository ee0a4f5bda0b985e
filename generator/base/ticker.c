#include "generator/base/ticker.h"

#include "generator/base/waiting.h"
#include "kernels/core/threads.h"

#include <stdlib.h>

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
