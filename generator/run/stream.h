// Samples in order, solved ahead of their consumer by an executor.
#ifndef WAVEGEN_STREAM_H
#define WAVEGEN_STREAM_H

#include "generator/run/stream_layout.h"
#include "generator/run/stream_pool.h"

// Some rows of a buffer. Its taker is one of the buffer's holders.
typedef struct {
    BatchBuffer *buffer;
    int device; // its number in the hardware
    int first, count;
} Delivery;

typedef enum { STREAM_READY, STREAM_WAITING, STREAM_ENDED, STREAM_FAILED } StreamState;

typedef struct Stream Stream;

// The hardware must outlive the stream. Deliveries need not.
Stream *stream_start(const Hardware *hardware, const StreamOrder *order, const StreamLayout *layout,
                     Error *error);
void stream_destroy(Stream *stream);

// Delivers up to `most` samples. Waits without limit if `seconds` is negative. The device is drained in this
// call and not in the background, where that would break a CUDA graph that the consumer is capturing.
StreamState stream_next(Stream *stream, double seconds, int most, Delivery *delivery, Error *error);

#endif
