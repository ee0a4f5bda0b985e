#include "kernels/steps/near_pairs.h"

#include "kernels/core/buffer.h"

#include <stdlib.h>

#define NEGLIGIBLE 1e-7 // of the terms, which are about 0.1 beside the emitter

static void add_pair(NearPairs *pairs, NearPair pair, const NearKernels *const axes[MAX_DIMS],
                     double strength) {
    near_field_terms(pairs->near, axes, pair.terms);
    if (fabs(pair.terms[0]) + fabs(pair.terms[1]) < NEGLIGIBLE) return;
    if (pairs->count == pairs->capacity) {
        NearPair *items = realloc(pairs->items, sizeof *items * (size_t)(2 * pairs->capacity + 64));
        if (!items) {
            (void)error_no_memory(&pairs->queue->error);
            return;
        }
        pairs->items = items;
        pairs->capacity = 2 * pairs->capacity + 64;
    }
    pair.terms[0] *= strength, pair.terms[1] *= strength;
    pairs->items[pairs->count++] = pair;
}

void near_pairs_add_receivers(NearPairs *pairs, const Position *receivers, Position emitter, int64_t point,
                              double strength) {
    const Problem *problem = pairs->near->problem;
    NearKernels axes[MAX_DIMS];
    for (int r = 0; r < problem->receivers; r++) {
        Position receiver = receivers[r];
        bool is_near = true;
        for (int a = 0; is_near && a < problem->dims; a++)
            is_near = near_field_kernels(pairs->near, a, emitter.along[a] / problem->spacing,
                                         receiver.along[a] / problem->spacing, NEAR_TRACES, &axes[a]);
        if (is_near)
            add_pair(pairs, (NearPair){point, {r}}, (const NearKernels *[]){axes, axes + 1, axes + 2},
                     strength);
    }
}

void near_pairs_add_cells(NearPairs *pairs, int kind, Position emitter, int64_t point, double strength) {
    const Problem *problem = pairs->near->problem;
    struct {
        int cell;
        NearKernels kernels;
    } * near[MAX_DIMS] = {0};
    int counts[MAX_DIMS] = {0, 0, problem->dims == 2};
    for (int a = 0; a < MAX_DIMS; a++) {
        near[a] = queue_calloc(pairs->queue, a < problem->dims ? problem->shape[a] : 1, sizeof **near);
        if (!near[a]) counts[a] = 0;
        for (int i = 0; near[a] && a < problem->dims && i < problem->shape[a]; i++) {
            near[a][counts[a]].cell = i;
            counts[a] +=
                near_field_kernels(pairs->near, a, emitter.along[a] / problem->spacing,
                                   i + lattice_of_grid(problem, a).origin, kind, &near[a][counts[a]].kernels);
        }
    }
    for (int i = 0; i < counts[0]; i++)
        for (int j = 0; j < counts[1]; j++)
            for (int k = 0; k < counts[2]; k++)
                add_pair(
                    pairs, (NearPair){point, {near[0][i].cell, near[1][j].cell, near[2][k].cell}},
                    (const NearKernels *[]){&near[0][i].kernels, &near[1][j].kernels, &near[2][k].kernels},
                    strength);
    for (int a = 0; a < MAX_DIMS; a++) free(near[a]);
}
