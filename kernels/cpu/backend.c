// The CPU back end. A queue's state is its Team, and every call is done when it returns.
#include "kernels/cpu/host.h"
#include "kernels/cpu/team.h"
#include "kernels/cpu/variants.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static int list(Device *devices, int capacity, Error *error) {
    (void)error;
    if (capacity < 1) return 1;
    devices[0] = (Device){.backend = cpu_backend(), .label = "cpu"};
    host_describe(&devices[0], cpu_variant()->name);
    return 1;
}

static void open_queue(Queue *queue, int threads) {
    queue->state = team_create(threads, &queue->error);
}

static void close_queue(Queue *queue) {
    team_destroy(queue->state);
    queue->state = NULL;
}

static bool finish(Queue *queue) {
    return !queue_halted(queue);
}

static void *allocate(Queue *queue, size_t bytes) {
    void *memory = NULL;
    if (queue_halted(queue)) return NULL;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : 256, bytes) != 0) {
        (void)error_no_memory(&queue->error);
        return NULL;
    }
    // Only a hint. Huge pages spare the TLB, and map evenly onto the caches.
    if (bytes >= HUGE_PAGE) (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void release(const Device *device, void *memory) {
    (void)device;
    free(memory);
}

typedef struct {
    char *memory;
    int64_t bytes;
} Clearing;

static void clear_share(void *context, int member, int members) {
    const Clearing *clearing = context;
    int64_t first = share_start(clearing->bytes, member, members);
    memset(clearing->memory + first, 0, (size_t)(share_start(clearing->bytes, member + 1, members) - first));
}

static void clear(Queue *queue, void *memory, size_t bytes) {
    if (!queue_halted(queue))
        team_run(queue->state, FLOAT32, clear_share, &(Clearing){memory, (int64_t)bytes});
}

static void copy(Queue *queue, void *to, const void *from, size_t bytes) {
    if (!queue_halted(queue)) memcpy(to, from, bytes);
}

typedef struct {
    RowRunner *runner;
    Operation operation;
    const Batch *batch;
    Rows rows;
    const void *arguments;
} RowJob;

static void sweep_share(void *context, int member, int members) {
    const RowJob *sweep = context;
    int64_t rows = (int64_t)sweep->rows.samples * sweep->rows.size[0] * sweep->rows.size[1];
    sweep->runner(sweep->operation, sweep->batch, sweep->rows, sweep->arguments,
                  share_start(rows, member, members), share_start(rows, member + 1, members));
}

static void run(Queue *queue, Operation operation, const Batch *batch, Rows rows, const void *arguments) {
    NumberType precision = batch->grid.precision;
    RowRunner *runner = cpu_variant()->rows[precision];
    team_run(queue->state, precision, sweep_share, &(RowJob){runner, operation, batch, rows, arguments});
}

const Backend *cpu_backend(void) {
    static const Stepper *const steppers[] = {&cpu_wavefront, NULL};
    static const Backend backend = {
        .is_host = true,
        .batch_cells = 1 << 15, // a batch of this size stays in a core's own cache
        .updates_per_wait = INT64_MAX / 2,
        .steppers = steppers,
        .list = list,
        .open = open_queue,
        .close = close_queue,
        .finish = finish,
        .allocate = allocate,
        .release = release,
        .allocate_staging = allocate,
        .release_staging = release,
        .clear = clear,
        .upload = copy,
        .download = copy,
        .run = run,
    };
    return &backend;
}
