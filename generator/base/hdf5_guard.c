#include "generator/base/hdf5_guard.h"

#include <hdf5.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char cause[256];
static _Thread_local int cause_errno;
static H5E_auto2_t host_handler;
static void *host_context;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

// A fork waits for the lock, or its child could inherit HDF5 in the middle of a call. Registering the
// handlers fails only if memory runs out while the program loads, when no error can be reported.
__attribute__((constructor)) static void guard_forks(void) {
    (void)pthread_atfork(lock, unlock, unlock);
}

bool hdf5_forgo_file_locks(void) {
    return setenv("HDF5_USE_FILE_LOCKING", "FALSE", true) == 0;
}

#if !HDF5_HAS_LOCKING_PROPERTY
// Also for programs that only load this library, unless they have made a choice of their own.
__attribute__((constructor)) static void forgo_file_locks_by_default(void) {
    if (!getenv("HDF5_USE_FILE_LOCKING"))
        (void)hdf5_forgo_file_locks(); // at worst, a refused lock is an error
}
#endif

static herr_t note_innermost(unsigned depth, const H5E_error2_t *entry, void *context) {
    (void)context;
    if (depth > 0 || !entry->desc) return 0;
    // HDF5 keeps the errno nowhere but in its description.
    const char *number = strstr(entry->desc, "errno = ");
    cause_errno = number ? (int)strtol(number + strlen("errno = "), NULL, 10) : 0;
    return snprintf(cause, sizeof cause, "%s", cause_errno ? strerror(cause_errno) : entry->desc) < 0 ? -1
                                                                                                      : 0;
}

static herr_t note_failure(hid_t stack, void *context) {
    return cause[0] ? 0 : H5Ewalk2(stack, H5E_WALK_UPWARD, note_innermost, context);
}

void hdf5_enter(void) {
    lock();
    cause[0] = '\0';
    cause_errno = 0;
    // After a failed close, HDF5 1.10 crashes in its exit handler. Repeating this call is harmless.
    (void)H5dont_atexit();
    // Should either fail, errors are merely printed too.
    if (H5Eget_auto2(H5E_DEFAULT, &host_handler, &host_context) < 0) host_handler = NULL;
    (void)H5Eset_auto2(H5E_DEFAULT, note_failure, NULL);
}

void hdf5_leave(void) {
    (void)H5Eclear2(H5E_DEFAULT); // HDF5 1.10 leaks what is left when a thread ends
    (void)H5Eset_auto2(H5E_DEFAULT, host_handler, host_context);
    unlock();
}

const char *hdf5_cause(void) {
    return cause[0] ? cause : "HDF5 gave no reason";
}

int hdf5_errno(void) {
    return cause_errno;
}
