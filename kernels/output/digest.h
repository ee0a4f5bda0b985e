// The statistics and the checksum of a stored array, in partial sums that the host adds up.
//
// Each frame is cut into pieces, and each piece has one row for each component, of 32 lanes each. Value i of
// a piece goes to lane i % (32 components), so a lane sees one component. Each lane sums in a fixed order,
// which gives every device the same bits. Run it with a grid of FLOAT64, so that denormals are kept.
#ifndef WAVEGEN_OUTPUT_DIGEST_H
#define WAVEGEN_OUTPUT_DIGEST_H

#include "kernels/core/crc.h"
#include "kernels/core/pack.h"

enum { DIGEST_LANES = 32, DIGEST_ROW_VALUES = 2048 * DIGEST_LANES, DIGEST_DEPTH = 8 };

// What one row finds. A change is a value minus that of the frame before.
typedef struct {
    double values[DIGEST_LANES], squares[DIGEST_LANES], changes[DIGEST_LANES], change_squares[DIGEST_LANES];
    uint32_t crcs[DIGEST_LANES];
} PartialSums;

typedef struct {
    const void *values; // [sample][frame][value]
    int frames;
    int64_t count; // of values in a frame
    int components;
    NumberType dtype;
    bool takes_crc;
    PartialSums *sums; // [sample][frame][piece][component]
    int64_t sample_sums, frame_sums;
} DigestArray;

INLINE double stored_value(const void *values, NumberType dtype, int64_t at) {
    return dtype == FLOAT64   ? ((const double *)values)[at]
           : dtype == FLOAT32 ? ((const float *)values)[at]
                              : half_value(((const uint16_t *)values)[at]);
}

// Adds `depth` values to each of the first `lanes` lanes, from `at` on.
INLINE void sum_lanes(Row row, const DigestArray *array, PartialSums *sums, NumberType dtype,
                      bool has_changes, int64_t at, int depth, int lanes) {
    const void *values = array->values;
    const int64_t step = (int64_t)DIGEST_LANES * array->components, before = at - array->count;
    FOR_CELLS (z, row, 0, lanes) {
        double sum = 0, squares = 0, changes = 0, change_squares = 0;
        UNROLLED for (int n = 0; n < depth; n++) {
            double value = stored_value(values, dtype, at + n * step + z);
            double change = has_changes ? value - stored_value(values, dtype, before + n * step + z) : 0;
            sum = n ? sum + value : value;
            squares = n ? squares + value * value : value * value;
            changes = n ? changes + change : change;
            change_squares = n ? change_squares + change * change : change * change;
        }
        sums->values[z] += sum;
        sums->squares[z] += squares;
        if (!has_changes) continue;
        sums->changes[z] += changes;
        sums->change_squares[z] += change_squares;
    }
}

INLINE void sum_piece(Row row, const DigestArray *array, PartialSums *sums, bool has_changes, int64_t frame) {
    const int64_t step = (int64_t)DIGEST_LANES * array->components,
                  piece = (int64_t)DIGEST_ROW_VALUES * array->components;
    int64_t from = frame + row.at[1] / array->components * piece;
    int64_t at = from + (int64_t)(row.at[1] % array->components) * DIGEST_LANES;
    const int64_t to = from + piece < frame + array->count ? from + piece : frame + array->count;
    for (; from + DIGEST_DEPTH * step <= to; from += DIGEST_DEPTH * step, at += DIGEST_DEPTH * step)
        if (array->dtype == FLOAT32)
            sum_lanes(row, array, sums, FLOAT32, has_changes, at, DIGEST_DEPTH, DIGEST_LANES);
        else if (array->dtype == FLOAT16)
            sum_lanes(row, array, sums, FLOAT16, has_changes, at, DIGEST_DEPTH, DIGEST_LANES);
        else
            sum_lanes(row, array, sums, FLOAT64, has_changes, at, DIGEST_DEPTH, DIGEST_LANES);
    for (; at < to; at += step)
        sum_lanes(row, array, sums, array->dtype, has_changes, at, 1,
                  to - at < DIGEST_LANES ? (int)(to - at) : DIGEST_LANES);
}

// Without its first and last inversion, the CRC of a message is the sum over its words of word * x^(8 n),
// where n counts the bytes from the word's start to the message's end. A lane takes every 32nd word of the
// row's share, by Horner's rule. Words are read in halves, since float16 aligns an array to no more.
INLINE void sum_words(Row row, const DigestArray *array, PartialSums *sums, int64_t frame) {
    const int64_t halves = array->dtype == FLOAT64 ? 4 : array->dtype == FLOAT32 ? 2 : 1;
    const int64_t end = array->count * halves, share = DIGEST_ROW_VALUES * halves;
    const int64_t from = row.at[1] * share;
    const uint16_t *message = (const uint16_t *)array->values + frame * halves;
    const uint32_t turn = crc_shift(sizeof(uint32_t) * DIGEST_LANES);
    FOR_CELLS (z, row, 0, DIGEST_LANES) {
        uint32_t sum = 0;
        int64_t last = end;
        for (int64_t at = from + (int64_t)2 * z; at < from + share && at < end;
             at += (int64_t)2 * DIGEST_LANES) {
            sum =
                crc_multiply(sum, turn) ^ message[at] ^ (at + 1 < end ? (uint32_t)message[at + 1] << 16 : 0);
            last = at;
        }
        sums->crcs[z] = crc_multiply(sum, crc_shift(2 * (uint64_t)(end - last)));
    }
}

OPERATION void digest_row(const Batch *batch, Row row, const DigestArray *array) {
    (void)batch;
    if (sizeof(real) != sizeof(double)) return;
    PartialSums *sums =
        array->sums + row.sample * array->sample_sums + row.at[0] * array->frame_sums + row.at[1];
    FOR_CELLS (z, row, 0, DIGEST_LANES)
        sums->values[z] = sums->squares[z] = sums->changes[z] = sums->change_squares[z] = 0;
    const int64_t frame = ((int64_t)row.sample * array->frames + row.at[0]) * array->count; // its first value
    if (row.at[0])
        sum_piece(row, array, sums, true, frame);
    else
        sum_piece(row, array, sums, false, frame);
    if (array->takes_crc) sum_words(row, array, sums, frame);
}

#endif
