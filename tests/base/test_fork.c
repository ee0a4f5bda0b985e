// A child that is forked while another thread is inside HDF5 can use it.
#include "generator/base/hdf5_guard.h"
#include "tests/support/unit.h"

#include <hdf5.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t holding, forking, forked;

static void announce_fork(void) {
    (void)sem_post(&forking);
}

// The nap only gives a fork that does not wait its chance to go wrong.
static void *hold_lock(void *context) {
    hdf5_enter();
    bool told = sem_post(&holding) == 0 && sem_wait(&forking) == 0 && usleep(30000) == 0;
    hdf5_leave();
    return told && sem_wait(&forked) == 0 ? context : NULL;
}

static bool uses_hdf5(void) {
    hdf5_enter();
    bool opened = H5open() >= 0;
    hdf5_leave();
    return opened;
}

static void a_child_finds_the_lock_free(void **state) {
    (void)state;
    assert_int_equal(sem_init(&holding, 0, 0) | sem_init(&forking, 0, 0) | sem_init(&forked, 0, 0), 0);
    assert_int_equal(pthread_atfork(announce_fork, NULL, NULL), 0); // runs before the library's handler
    pthread_t holder;
    assert_int_equal(pthread_create(&holder, NULL, hold_lock, &holding), 0);
    assert_int_equal(sem_wait(&holding), 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(60); // ends a deadlock
        _exit(!uses_hdf5());
    }
    int status = -1;
    void *result = NULL;
    assert_int_equal(sem_post(&forked) | pthread_join(holder, &result), 0);
    assert_non_null(result);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(uses_hdf5());
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_child_finds_the_lock_free)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
