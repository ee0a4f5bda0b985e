// A solved sample's statistics and checksums. The device that holds the sample does the work on its values
// (kernels/output/digest.h), and the host adds up a few partial sums.
#ifndef WAVEGEN_RUN_DIGEST_H
#define WAVEGEN_RUN_DIGEST_H

#include "kernels/core/backend.h"
#include "kernels/output/output.h"

typedef struct {
    double count, sum, squares;
} Sums;

// The moments of a channel's values, and of their changes between frames.
typedef struct {
    Sums values, deltas;
} Moments;

typedef struct {
    uint32_t crcs[MAX_OUTPUTS];
    Moments moments[MAX_OUTPUTS][MAX_DIMS]; // for each component
} Digest;

// The room for one sample's partial sums.
size_t digest_bytes(const Problem *problem);
// Queues the partial sums of the first `count` samples, which are arranged as in a shard. A CPU leaves out
// the checksums, since libdeflate is far faster there.
void digest_start(Queue *queue, const Problem *problem, const Results *results, int count, void *sums);
// Adds up one sample's partial sums, once they are on the host. If they lack the checksums, `fields` gives
// the host's copy of the batch; else it is NULL. `frame_crcs` is optional and starts as zeros; it gets the
// CRC of each frame's arrays, where those without time count among the first frame's.
void digest_finish(const Problem *problem, const void *sums, const void *const *fields, int sample,
                   Digest *digest, uint32_t *frame_crcs);

#endif
