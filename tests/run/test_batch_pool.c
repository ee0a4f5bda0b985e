// The pool, on a device whose queued work stays pending until it is drained.
#include "generator/run/batch_pool.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { SPARES = 2, MANY = 64 };

static int allocations, most_allocations, drains, hazards;
static bool drain_fails;

// A block is in use by queued work while it holds the present number of drains.
static void queue_work(const BatchBuffer *buffer) {
    *(int *)buffer->output.memory = __atomic_load_n(&drains, __ATOMIC_SEQ_CST);
}

static bool is_pending(const void *memory) {
    return *(const int *)memory == __atomic_load_n(&drains, __ATOMIC_SEQ_CST);
}

static void fake_open(Queue *queue, int threads) {
    (void)queue, (void)threads;
}

static void fake_close(Queue *queue) {
    (void)queue;
}

static bool fake_finish(Queue *queue) {
    return queue->error.kind == ERROR_NONE;
}

static void *fake_allocate(Queue *queue, size_t bytes) {
    void *memory = allocations < most_allocations ? malloc(bytes) : NULL;
    if (!memory) return (void)error_set(&queue->error, ERROR_RUN, "the card is full"), NULL;
    allocations++;
    return memset(memory, 0xff, bytes);
}

static void fake_release(const Device *device, void *memory) {
    (void)device;
    __atomic_fetch_add(&hazards, is_pending(memory), __ATOMIC_SEQ_CST);
    __atomic_fetch_sub(&allocations, 1, __ATOMIC_SEQ_CST);
    free(memory);
}

static bool fake_drain(const Device *device, Error *error) {
    (void)device;
    __atomic_fetch_add(&drains, 1, __ATOMIC_SEQ_CST);
    return !drain_fails || error_set(error, ERROR_RUN, "the card fell off the bus");
}

static int open_pool(void **state) {
    static const Backend backend = {.open = fake_open,
                                    .close = fake_close,
                                    .finish = fake_finish,
                                    .allocate = fake_allocate,
                                    .release = fake_release,
                                    .drain = fake_drain};
    Device device = {.backend = &backend, .label = "cuda:0", .memory = 1 << 20};
    Error error;
    allocations = drains = hazards = drain_fails = 0;
    most_allocations = 1000;
    *state = pool_create(&device, (PoolShape){.capacity = 2, .bytes = 1024, .per_drain = 8, .spares = SPARES},
                         &error);
    return *state == NULL;
}

static int check_all_is_back(void **state) {
    pool_close(*state);
    return allocations != 0 || hazards != 0;
}

static BatchBuffer *take_and_use(Pool *pool) {
    Error error;
    BatchBuffer *buffer = pool_take(pool, &error);
    assert_non_null(buffer);
    assert_false(is_pending(buffer->output.memory));
    queue_work(buffer);
    return buffer;
}

static void reuse_follows_a_drain_that_serves_several_buffers(void **state) {
    for (int i = 0; i < 400; i++) batch_buffer_drop(take_and_use(*state));
    assert_in_range(allocations, 1, 8);
    assert_in_range(drains, 1, 400 / 8);
}

static void a_held_buffer_is_never_lent_again(void **state) {
    BatchBuffer *held = take_and_use(*state);
    batch_buffer_hold(held);
    batch_buffer_drop(held);
    for (int i = 0; i < MANY; i++) {
        BatchBuffer *buffer = take_and_use(*state);
        assert_ptr_not_equal(buffer, held);
        batch_buffer_drop(buffer);
    }
    batch_buffer_drop(held);
}

static void a_surplus_is_freed(void **state) {
    BatchBuffer *held[MANY];
    for (int i = 0; i < MANY; i++) held[i] = take_and_use(*state);
    for (int i = 0; i < MANY; i++) batch_buffer_drop(held[i]);
    batch_buffer_drop(take_and_use(*state));
    assert_in_range(allocations, 1, SPARES + 8);
}

static void a_full_device_is_an_error_only_while_all_is_held(void **state) {
    most_allocations = 1;
    BatchBuffer *only = take_and_use(*state);
    Error error;
    assert_null(pool_take(*state, &error));
    assert_non_null(strstr(error.message, "hold on to fewer"));
    assert_non_null(strstr(error.message, "the card is full"));
    batch_buffer_drop(only);
    batch_buffer_drop(take_and_use(*state));
}

static void a_failed_drain_lends_nothing(void **state) {
    for (int i = 0; i < 8; i++) batch_buffer_drop(take_and_use(*state));
    drain_fails = true;
    Error error;
    assert_null(pool_take(*state, &error));
    assert_non_null(strstr(error.message, "fell off the bus"));
}

static void *drop_buffer(void *buffer) {
    batch_buffer_drop(buffer);
    return NULL;
}

static void buffers_come_back_from_any_thread_around_the_close(void **state) {
    BatchBuffer *held[MANY];
    pthread_t threads[MANY];
    for (int i = 0; i < MANY; i++) held[i] = take_and_use(*state);
    for (int i = 0; i < MANY; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, drop_buffer, held[i]), 0);
        if (i == MANY / 2) pool_close(*state);
    }
    *state = NULL;
    for (int i = 0; i < MANY; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, open_pool, check_all_is_back)

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(reuse_follows_a_drain_that_serves_several_buffers),
        POOL_TEST(a_held_buffer_is_never_lent_again),
        POOL_TEST(a_surplus_is_freed),
        POOL_TEST(a_full_device_is_an_error_only_while_all_is_held),
        POOL_TEST(a_failed_drain_lends_nothing),
        POOL_TEST(buffers_come_back_from_any_thread_around_the_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
