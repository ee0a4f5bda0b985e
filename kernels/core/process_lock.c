#include "kernels/core/process_lock.h"

#include <pthread.h>

static pthread_mutex_t mutexes[LOCK_COUNT] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

void process_lock(ProcessLock lock) {
    pthread_mutex_lock(&mutexes[lock]);
}

void process_unlock(ProcessLock lock) {
    pthread_mutex_unlock(&mutexes[lock]);
}

static void lock_all(void) {
    for (ProcessLock lock = 0; lock < LOCK_COUNT; lock++) process_lock(lock);
}

static void unlock_all(void) {
    for (ProcessLock lock = 0; lock < LOCK_COUNT; lock++) process_unlock(lock);
}

// It fails only if memory runs out while the program loads, when there is no one to tell.
__attribute__((constructor)) static void guard_forks(void) {
    (void)pthread_atfork(lock_all, unlock_all, unlock_all);
}
