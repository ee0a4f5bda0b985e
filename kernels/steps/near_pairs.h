// Lists the receivers and the cells that lie close to an emitter, with what the mesh misses at each.
#ifndef WAVEGEN_NEAR_PAIRS_H
#define WAVEGEN_NEAR_PAIRS_H

#include "kernels/steps/near_field.h"
#include "kernels/steps/operations.def"

// Its owner frees the items. A failure stays in the queue.
typedef struct {
    const NearField *near;
    Queue *queue;
    NearPair *items;
    int64_t count, capacity;
} NearPairs;

// `point` is the emitter's number in Survey.points.
void near_pairs_add_receivers(NearPairs *pairs, const Position *receivers, Position emitter, int64_t point,
                              double strength);
void near_pairs_add_cells(NearPairs *pairs, int kind, Position emitter, int64_t point, double strength);

#endif
