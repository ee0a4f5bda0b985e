#include "generator/dataset/chunks.h"

#include <libdeflate.h>
#include <stdlib.h>

enum { CHUNK_LIMIT = 4 << 20 };

static size_t rows_of(const Output *output) {
    return (size_t)output->shape[output->time_varying];
}

// A frame is cut into as few chunks as the limit allows, of about equal size.
static size_t chunks_per_frame(const Output *output) {
    size_t row_bytes = output->bytes / (size_t)output->frames / rows_of(output);
    size_t most_rows = row_bytes < CHUNK_LIMIT ? CHUNK_LIMIT / row_bytes : 1;
    return (rows_of(output) + most_rows - 1) / most_rows;
}

size_t chunk_rows(const Output *output) {
    return (rows_of(output) + chunks_per_frame(output) - 1) / chunks_per_frame(output);
}

static size_t chunks_of(const Output *output) {
    return chunks_per_frame(output) * (size_t)output->frames;
}

int64_t chunks_per_sample(const Dataset *dataset) {
    size_t count = 0;
    for (int o = 0; o < dataset->output_count; o++) count += chunks_of(&dataset->outputs[o]);
    return (int64_t)count;
}

Chunk chunk_numbered(const Dataset *dataset, int64_t sample, int64_t number) {
    const Output *output = dataset->outputs;
    size_t place = (size_t)number;
    for (; place >= chunks_of(output); output++) place -= chunks_of(output);
    size_t rows = rows_of(output), row_bytes = output->bytes / (size_t)output->frames / rows;
    size_t own = chunk_rows(output), frame = place / chunks_per_frame(output);
    size_t first = place % chunks_per_frame(output) * own;
    Chunk chunk = {
        (int)(output - dataset->outputs), {(hsize_t)sample, frame}, (frame * rows + first) * row_bytes};
    chunk.corner[1 + output->time_varying] = first;
    chunk.bytes = (rows - first < own ? rows - first : own) * row_bytes;
    chunk.room = own * row_bytes;
    chunk.value_bytes = number_type_size(dataset->dtype);
    return chunk;
}

void packer_free(Packer *packer) {
    libdeflate_free_compressor(packer->compressor);
    libdeflate_free_decompressor(packer->decompressor);
    free(packer->shuffled);
}

static bool packer_reserve(Packer *packer, const Chunk *chunk) {
    unsigned char *shuffled = realloc(packer->shuffled, chunk->room);
    if (shuffled) packer->shuffled = shuffled;
    return shuffled != NULL;
}

// Shuffling puts the first bytes of all values before their second bytes, and so on.
void *packer_pack(Packer *packer, const Chunk *chunk, const void *values, size_t *length) {
    if (!packer->compressor) packer->compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!packer->compressor || !packer_reserve(packer, chunk)) return NULL;
    size_t size = chunk->value_bytes, count = chunk->bytes / size, room = chunk->room / size;
    const unsigned char *bytes = (const unsigned char *)values + chunk->offset;
    for (size_t byte = 0; byte < size; byte++) {
        unsigned char *plane = packer->shuffled + byte * room;
        for (size_t i = 0; i < count; i++) plane[i] = bytes[i * size + byte];
        memset(plane + count, 0, room - count);
    }
    size_t bound = libdeflate_zlib_compress_bound(packer->compressor, chunk->room);
    void *packed = malloc(bound);
    if (packed)
        *length = libdeflate_zlib_compress(packer->compressor, packer->shuffled, chunk->room, packed, bound);
    return packed;
}

bool packer_unpack(Packer *packer, const Chunk *chunk, const void *packed, size_t length, void *values) {
    if (!packer->decompressor) packer->decompressor = libdeflate_alloc_decompressor();
    if (!packer->decompressor || !packer_reserve(packer, chunk) ||
        libdeflate_zlib_decompress(packer->decompressor, packed, length, packer->shuffled, chunk->room,
                                   NULL) != LIBDEFLATE_SUCCESS)
        return false;
    size_t size = chunk->value_bytes, count = chunk->bytes / size, room = chunk->room / size;
    unsigned char *bytes = (unsigned char *)values + chunk->offset;
    for (size_t byte = 0; byte < size; byte++) {
        const unsigned char *plane = packer->shuffled + byte * room;
        for (size_t i = 0; i < count; i++) bytes[i * size + byte] = plane[i];
    }
    return true;
}
