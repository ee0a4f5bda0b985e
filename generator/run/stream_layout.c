#include "generator/run/stream_layout.h"

#include <math.h>

#define GPU_BUDGET 1.2e9   // bytes; the rest of the GPU is left to the model that is being trained
#define SHUFFLED_BYTES 2e8 // the most that a shuffled group holds, unless whole batches need more
#define WORKERS_SHARE 0.4  // the workers get this share of the memory budget

enum {
    FEWEST_SHUFFLED = 2,
    USUALLY_SHUFFLED = 32, // samples; or as many as a batch has items
    BATCH_ALIGNMENT = 64,
    FEWEST_BLOCKS = 3,  // one being solved, and the two that a loop holds as it moves on
    AMPLE_BLOCKS = 12,  // a block holds several batches only if this many such blocks fit the budget
    MOST_PER_DRAIN = 8, // waiting for the device stalls the consumer, so one wait should free several buffers
};

static double block_bytes(const StreamOrder *order, int samples) {
    return (double)results_bytes(order->items->problem, items_arrangement(order->items), samples);
}

int stream_batch_items(const StreamOrder *order) {
    return (int)fmax(1, fmin(order->batch_size, (double)order->item_count));
}

bool stream_gathers(const StreamOrder *order) {
    return order->shuffle || !items_are_pairs(order->items);
}

int stream_group(const StreamOrder *order) {
    int unit = 1;
    while ((int64_t)unit * order->items->per_sample % order->batch_size) unit++;
    double wanted = fmin(fmax(order->batch_size, USUALLY_SHUFFLED), SHUFFLED_BYTES / block_bytes(order, 1));
    return order->shuffle ? unit * (int)ceil(fmax(floor(wanted), FEWEST_SHUFFLED) / unit) : unit;
}

// The bytes of a gathered batch's own buffer. Pairs need none.
static double gathered_bytes(const StreamOrder *order) {
    return !stream_gathers(order) ? 0 : (double)items_bytes(order->items, stream_batch_items(order));
}

// Pairs are handed over where they lie, so their blocks hold whole batches. So do those of several devices,
// since a batch cannot be gathered from two. A shuffled group is one block.
static int smallest_block(const StreamOrder *order, int devices) {
    if (stream_gathers(order) && !order->shuffle && devices == 1) return 1;
    return (int)fmax(1, fmin(stream_group(order), (double)order->count));
}

double stream_worker_memory(const StreamOrder *order, bool on_host) {
    double block = order->items ? block_bytes(order, smallest_block(order, 1)) + gathered_bytes(order) : 0;
    if (order->memory)
        return fmax(1, fmin(WORKERS_SHARE * order->memory, order->memory - FEWEST_BLOCKS * block));
    // With only one block to solve, a GPU idles between each and the next. So workers make room for a second.
    double left = GPU_BUDGET - (FEWEST_BLOCKS + 1) * block, share = WORKERS_SHARE * GPU_BUDGET;
    return on_host ? 0 : left > share / 2 ? fmin(left, share) : share;
}

static double free_bytes(const Hardware *hardware, const StreamOrder *order) {
    const Device *device = &hardware->setups[0].device;
    double budget = order->memory ? order->memory : device->backend->is_host ? INFINITY : GPU_BUDGET;
    return fmin(budget - hardware->device_bytes, (double)device->free_memory / 4);
}

// Small batches share a block, unless one would then start off a 64-byte boundary, where JAX copies it.
static void size_blocks(StreamLayout *layout, const Hardware *hardware, const StreamOrder *order,
                        double ring) {
    int least = smallest_block(order, layout->devices);
    bool aligned = !order->shuffle;
    for (int a = 0; items_are_pairs(order->items) && a < MAX_ITEM_ARRAYS; a++)
        aligned &= least * items_array_bytes(order->items, a) % BATCH_ALIGNMENT == 0;
    double ample = ring / AMPLE_BLOCKS / block_bytes(order, least);
    double multiple = aligned ? fmax(1, floor(fmin((double)hardware->batch / least, ample))) : 1;
    int size = (int)fmax(1, fmin(least * multiple, (double)order->count));
    layout->block_size = size;
    layout->piece_size = (int)ceil(size / ceil((double)size / hardware->batch));
    layout->block_count = (order->count + size - 1) / size;
}

// In blocks. By default they hold two pieces for each worker and two batches, so that no worker idles while
// the consumer is busy.
static double wanted_depth(const StreamLayout *layout, const Hardware *hardware, const StreamOrder *order) {
    double block_items = (double)layout->block_size * order->items->per_sample;
    if (order->prefetch) return ceil((double)order->prefetch * order->batch_size / block_items);
    double for_workers = 2.0 * hardware->worker_count * layout->piece_size / layout->block_size;
    double for_batches =
        fmin(2.0 * order->batch_size / block_items, GPU_BUDGET / block_bytes(order, layout->block_size));
    return fmax(ceil(fmax(for_workers, for_batches)), 2 * layout->devices);
}

// How many used buffers to collect before waiting for the device, if the budget has room for `buffers`.
static int choose_per_drain(const Hardware *hardware, double buffers) {
    return hardware->setups[0].device.backend->drain ? (int)fmax(1, fmin(buffers / 3, MOST_PER_DRAIN)) : 1;
}

bool stream_lay_out(StreamLayout *layout, const Hardware *hardware, const StreamOrder *order, Error *error) {
    *layout = (StreamLayout){.devices = (int)fmin(hardware->device_count, hardware->worker_count)};
    double ring = free_bytes(hardware, order), batch = gathered_bytes(order);
    if (batch > 0) layout->per_drain = choose_per_drain(hardware, ring / 2 / batch);
    double gathered =
        batch * fmin(layout->per_drain + 1, ceil((double)order->item_count / order->batch_size));
    ring -= gathered;

    size_blocks(layout, hardware, order, ring);
    double block = block_bytes(order, layout->block_size), blocks = fmax(FEWEST_BLOCKS, floor(ring / block));
    if (batch == 0) layout->per_drain = choose_per_drain(hardware, blocks);
    int held = batch > 0 ? 0 : layout->per_drain + 1; // blocks that have left the ring

    // The block that a batch is being gathered from stays in the ring.
    double depth = fmin(wanted_depth(layout, hardware, order) + (batch > 0), (double)layout->block_count);
    if (order->memory || !order->prefetch) depth = fmin(depth, (blocks - held) * layout->devices);
    layout->depth = (int)fmax(1, depth);

    double in_use = ceil((double)layout->depth / layout->devices) + held;
    layout->bytes = hardware->device_bytes + gathered + block * fmin(in_use, (double)layout->block_count);
    if (!order->memory || layout->bytes <= order->memory) return true;
    return error_set(
        error, ERROR_USAGE,
        "memory is %s, but the solver and three batches need %s on %s; give at least %.0f bytes, "
        "or lower the batch size",
        label_bytes(order->memory).text, label_bytes(layout->bytes).text, hardware->setups[0].device.label,
        layout->bytes);
}
