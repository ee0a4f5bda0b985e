// How a stream divides its order, and its budget of memory between the workers and the ring of batches.
#ifndef WAVEGEN_STREAM_LAYOUT_H
#define WAVEGEN_STREAM_LAYOUT_H

#include "generator/run/hardware.h"
#include "generator/run/items.h"

// The items of some samples, which are numbered as in a SampleRange.
typedef struct {
    Split split;
    int64_t first, stride, count;
    const int64_t *indices;
    const Items *items;
    int64_t item_count; // it may leave out some of the last sample's items
    int batch_size;     // in items
    int prefetch;       // batches; 0 to choose
    double memory;      // the most bytes on each device; 0 to choose
    uint64_t shuffle;   // unless 0, it selects the order of the items in each group of samples
} StreamOrder;

// The order's samples are cut into blocks, each one buffer on one device. The consumer takes a block batch by
// batch, and workers solve it piece by piece, so the batch size need not suit the device.
typedef struct {
    int block_size, piece_size; // in samples
    int64_t block_count;
    int devices;   // how many take turns at the blocks; a device without a worker takes none
    int depth;     // blocks solved ahead, on all devices together
    int per_drain; // see PoolShape
    double bytes;  // the most in use on one device, while the consumer holds two batches
} StreamLayout;

// What HardwareOptions.memory should be for this order. A Solver has one without items.
double stream_worker_memory(const StreamOrder *order, bool on_host);
// Fails if the order's memory is too little for one worker and three batches.
bool stream_lay_out(StreamLayout *layout, const Hardware *hardware, const StreamOrder *order, Error *error);

// So many samples in a row fill whole batches, and are shuffled together. It follows from the order alone.
int stream_group(const StreamOrder *order);
// Whether batches get buffers of their own, which are filled from the blocks.
bool stream_gathers(const StreamOrder *order);
// The items of the largest batch.
int stream_batch_items(const StreamOrder *order);

#endif
