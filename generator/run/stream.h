// Batches of items in order, which an executor solves ahead of their consumer.
//
// The samples are cut into blocks, each one buffer on one device, and a ring of those is solved ahead. The
// consumer takes a block batch by batch and workers solve it piece by piece, so the batch size need not suit
// the device. Pairs are handed over where they lie. Other items are gathered from the blocks into buffers of
// their own, on the same device, so a sample is solved once however many batches share its items.
#ifndef WAVEGEN_STREAM_H
#define WAVEGEN_STREAM_H

#include "generator/run/batch_pool.h"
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

// The number of consecutive samples that fill whole batches, and are shuffled together.
int stream_group(const StreamOrder *order);

// Some rows of a buffer. Whoever gets them holds the buffer, and must call batch_buffer_drop.
typedef struct {
    BatchBuffer *buffer;
    int first, count;
} Delivery;

typedef enum { STREAM_READY, STREAM_WAITING, STREAM_ENDED, STREAM_FAILED } StreamState;

typedef struct Stream Stream;

// Chooses the hardware, and divides the order's memory between the workers and the ring. It fails if that is
// too little for one worker and three batches. Threads and memory are taken at the first stream_next. The
// ensemble and the order must outlive the stream; deliveries need not end with it.
Stream *stream_create(const Ensemble *ensemble, HardwareOptions options, const StreamOrder *order,
                      Error *error);
void stream_destroy(Stream *stream);
const Hardware *stream_hardware(const Stream *stream);
// The most that is in use on one device, while the consumer holds two batches.
double stream_bytes(const Stream *stream);

// Delivers the next batch, laid out as items_offset says. Waits without limit if `seconds` is negative.
// Waiting for the whole device happens only here: in the background it would break a CUDA graph that the
// consumer is capturing. After a failure, only destroy the stream.
StreamState stream_next(Stream *stream, double seconds, Delivery *delivery, Error *error);

#endif
