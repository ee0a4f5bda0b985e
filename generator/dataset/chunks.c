#include "generator/dataset/chunks.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_LIMIT = 4 << 20 };

Chunk chunk_of(NumberType dtype, const Output *output, int64_t row, int64_t number) {
    size_t frame_bytes = output->bytes / (size_t)output->frames;
    size_t rows = (size_t)output->shape[output->time_varying], row_bytes = frame_bytes / rows;
    size_t most_rows = row_bytes < CHUNK_LIMIT ? CHUNK_LIMIT / row_bytes : 1;
    size_t pieces = (rows + most_rows - 1) / most_rows, even_rows = (rows + pieces - 1) / pieces;
    size_t frame = (size_t)number / pieces, first_row = (size_t)number % pieces * even_rows;
    Chunk chunk = {.corner = {(hsize_t)row, frame},
                   .rows = (int)even_rows,
                   .per_sample = (int64_t)pieces * output->frames,
                   .offset = frame * frame_bytes + first_row * row_bytes,
                   .bytes = (rows - first_row < even_rows ? rows - first_row : even_rows) * row_bytes,
                   .room = even_rows * row_bytes,
                   .value_bytes = number_type_size(dtype)};
    chunk.corner[1 + output->time_varying] = first_row;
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
