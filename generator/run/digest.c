#include "generator/run/digest.h"

#include "generator/base/crc.h"
#include "kernels/output/operations.def"

static int64_t value_count(const Problem *problem, const Output *output) {
    return (int64_t)(output->bytes / number_type_size(problem->dtype));
}

static int64_t row_count(const Problem *problem, const Output *output) {
    int64_t cells = value_count(problem, output) / output->components;
    return (cells + DIGEST_ROW_VALUES - 1) / DIGEST_ROW_VALUES * output->components;
}

static int64_t rows_of_sample(const Problem *problem) {
    Output outputs[MAX_OUTPUTS];
    int64_t rows = 0;
    for (int o = 0, count = output_list(problem, outputs); o < count; o++)
        rows += row_count(problem, &outputs[o]);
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
        int64_t values = value_count(problem, &outputs[o]), rows = row_count(problem, &outputs[o]);
        int components = outputs[o].components;
        RUN(&simulation, digest, ((Rows){count, {(int)(rows / components), components}}),
            (char *)results->memory + results_block_offset(problem, ARRANGE_FIELDS, results->capacity, o),
            values, values / outputs[o].frames, components, problem->dtype, !queue->device.backend->is_host,
            first, rows_of_sample(problem));
        first += rows;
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
static uint32_t add_crcs(const PartialSums *rows, int64_t count, size_t bytes) {
    uint32_t crc = ~crc_multiply(UINT32_MAX, crc_shift(bytes));
    for (int64_t r = 0; r < count; r++)
        for (int z = 0; z < DIGEST_LANES; z++) crc ^= rows[r].crcs[z];
    return crc;
}

void digest_finish(const Problem *problem, const void *sums, const void *const *fields, int sample,
                   Digest *digest) {
    Output outputs[MAX_OUTPUTS];
    const PartialSums *first = (const PartialSums *)sums + sample * rows_of_sample(problem);
    *digest = (Digest){0};
    for (int o = 0, count = output_list(problem, outputs); o < count; o++) {
        const Output *output = &outputs[o];
        int64_t rows = row_count(problem, output), cells = value_count(problem, output) / output->components;
        for (int c = 0; c < output->components; c++)
            digest->moments[o][c] = (Moments){{(double)cells}, {(double)(cells - cells / output->frames)}};
        add_moments(first, rows, output->components, digest->moments[o]);
        digest->crcs[o] =
            fields
                ? libdeflate_crc32(0, (const char *)fields[o] + (size_t)sample * output->bytes, output->bytes)
                : add_crcs(first, rows, output->bytes);
        first += rows;
    }
}
