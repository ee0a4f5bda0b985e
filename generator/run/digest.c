#include "generator/run/digest.h"

#include "generator/base/crc.h"
#include "kernels/output/operations.def"

// The numbers of values and of rows of partial sums in one frame of an output.
static int64_t value_count(const Problem *problem, const Output *output) {
    return (int64_t)(output->bytes / number_type_size(problem->dtype)) / output->frames;
}

static int64_t row_count(const Problem *problem, const Output *output) {
    int64_t cells = value_count(problem, output) / output->components;
    return (cells + DIGEST_ROW_VALUES - 1) / DIGEST_ROW_VALUES * output->components;
}

static int64_t rows_of_sample(const Problem *problem) {
    Output outputs[MAX_OUTPUTS];
    int64_t rows = 0;
    for (int o = 0, count = output_list(problem, outputs); o < count; o++)
        rows += outputs[o].frames * row_count(problem, &outputs[o]);
    return rows;
}

size_t digest_bytes(const Problem *problem) {
    return sizeof(PartialSums) * (size_t)rows_of_sample(problem);
}

void digest_start(Queue *queue, const Problem *problem, const Results *results, int count, void *sums) {
    Simulation simulation = {queue, problem, {.grid = {.precision = FLOAT64}}};
    Output outputs[MAX_OUTPUTS];
    PartialSums *first = sums;
    for (int o = 0, output_count = output_list(problem, outputs); o < output_count; o++) {
        const Output *output = &outputs[o];
        int64_t rows = row_count(problem, output);
        RUN(&simulation, digest, ((Rows){count, {output->frames, (int)rows}}),
            (char *)results->memory + results_block_offset(problem, ARRANGE_FIELDS, results->capacity, o),
            output->frames, value_count(problem, output), output->components, problem->dtype,
            !queue->device.backend->is_host, first, rows_of_sample(problem), rows);
        first += output->frames * rows;
    }
}

static void add_moments(const PartialSums *rows, int64_t count, int components, Moments *moments) {
    for (int64_t r = 0; r < count; r++)
        for (int z = 0, c = (int)(r * DIGEST_LANES % components); z < DIGEST_LANES; z++) {
            moments[c].values.sum += rows[r].values[z];
            moments[c].values.squares += rows[r].squares[z];
            moments[c].deltas.sum += rows[r].changes[z];
            moments[c].deltas.squares += rows[r].change_squares[z];
            if (++c == components) c = 0;
        }
}

// zlib starts from all ones, and inverts its result.
static uint32_t add_crcs(const PartialSums *rows, int64_t count, uint32_t shift) {
    uint32_t crc = ~crc_multiply(UINT32_MAX, shift);
    for (int64_t r = 0; r < count; r++)
        for (int z = 0; z < DIGEST_LANES; z++) crc ^= rows[r].crcs[z];
    return crc;
}

void digest_finish(const Problem *problem, const void *sums, const void *const *fields, int sample,
                   Digest *digest, uint32_t *frame_crcs) {
    Output outputs[MAX_OUTPUTS];
    const PartialSums *first = (const PartialSums *)sums + sample * rows_of_sample(problem);
    *digest = (Digest){0};
    for (int o = 0, count = output_list(problem, outputs); o < count; o++) {
        const Output *output = &outputs[o];
        int64_t rows = row_count(problem, output), cells = value_count(problem, output) / output->components;
        for (int c = 0; c < output->components; c++)
            digest->moments[o][c] =
                (Moments){{(double)cells * output->frames}, {(double)cells * (output->frames - 1)}};
        add_moments(first, output->frames * rows, output->components, digest->moments[o]);
        size_t bytes = output->bytes / (size_t)output->frames;
        uint32_t shift = crc_shift(bytes);
        for (int frame = 0; frame < output->frames; frame++, first += rows) {
            size_t at = (size_t)sample * output->bytes + (size_t)frame * bytes;
            uint32_t crc = fields ? libdeflate_crc32(0, (const char *)fields[o] + at, bytes)
                                  : add_crcs(first, rows, shift);
            digest->crcs[o] = crc_join(digest->crcs[o], crc, shift);
            if (frame_crcs) frame_crcs[frame] = crc_join(frame_crcs[frame], crc, shift);
        }
    }
}
