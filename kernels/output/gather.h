// From stored values to one channel of a batch's items, as they are or as (value - mean) / std.
//
// A row is one piece of one frame of one item. Run it with a grid of FLOAT64, whatever the values' type:
// denormals are then kept on every device, so the bits are those of NumPy's arithmetic on the files.
#ifndef WAVEGEN_GATHER_H
#define WAVEGEN_GATHER_H

#include "kernels/core/row.h"
#include "kernels/output/output.h"

enum { GATHER_PIECE = 4096 };

// Strides count values.
typedef struct {
    Placement source;     // the frame at which the first sample's first item begins
    int64_t frame_stride; // from there to the next frame, where that sample's next item begins
    int per_sample;       // how many items a sample gives
    int skipped;          // how many of the first sample's items to leave out
    int stride;           // an item takes every stride-th frame

    void *target;
    int64_t target_item_stride, target_frame_stride;
    int64_t values; // of one frame

    NumberType dtype; // of the source; scaling turns FLOAT16 into FLOAT32
    bool scales;
    double mean, std;
} Gather;

INLINE void gather_values(Row row, const Gather *gather, int64_t from, int64_t step, int64_t to, int count) {
    const uint16_t *halves = (const uint16_t *)gather->source.first;
    const float *floats = (const float *)gather->source.first;
    const double *doubles = (const double *)gather->source.first;
    void *target = gather->target;
    if (gather->dtype == FLOAT64) {
        double mean = gather->mean, std = gather->std;
        if (gather->scales)
            FOR_CELLS (z, row, 0, count) ((double *)target)[to + z] = (doubles[from + z * step] - mean) / std;
        else
            FOR_CELLS (z, row, 0, count) ((double *)target)[to + z] = doubles[from + z * step];
        return;
    }
    float mean = (float)gather->mean, std = (float)gather->std;
    if (gather->scales && gather->dtype == FLOAT32)
        FOR_CELLS (z, row, 0, count) ((float *)target)[to + z] = (floats[from + z * step] - mean) / std;
    else if (gather->scales)
        FOR_CELLS (z, row, 0, count)
            ((float *)target)[to + z] = (half_value(halves[from + z * step]) - mean) / std;
    else if (gather->dtype == FLOAT32)
        FOR_CELLS (z, row, 0, count) ((float *)target)[to + z] = floats[from + z * step];
    else
        FOR_CELLS (z, row, 0, count) ((uint16_t *)target)[to + z] = halves[from + z * step];
}

OPERATION void gather_row(const Batch *batch, Row row, const Gather *gather) {
    (void)batch;
    if (sizeof(real) != sizeof(double)) return;
    int item = gather->skipped + row.sample;
    int64_t frame = item % gather->per_sample + (int64_t)row.at[0] * gather->stride;
    int64_t first = (int64_t)row.at[1] * GATHER_PIECE, step = gather->source.cell_stride;
    int64_t from = item / gather->per_sample * gather->source.sample_stride + frame * gather->frame_stride +
                   first * step;
    int64_t to = row.sample * gather->target_item_stride + row.at[0] * gather->target_frame_stride + first;
    int count = gather->values - first < GATHER_PIECE ? (int)(gather->values - first) : GATHER_PIECE;
    if (step == 1)
        gather_values(row, gather, from, 1, to, count);
    else
        gather_values(row, gather, from, step, to, count);
}

#endif
