#include "generator/dataset/chunks.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_LIMIT = 4 << 20 };

Chunking chunking_of(NumberType dtype, const Output *field) {
    size_t frame_bytes = field->bytes / (size_t)field->frames,
           rows = (size_t)field->shape[field->time_varying];
    size_t row_bytes = frame_bytes / rows, most = row_bytes < CHUNK_LIMIT ? CHUNK_LIMIT / row_bytes : 1;
    size_t pieces = (rows + most - 1) / most, even = (rows + pieces - 1) / pieces;
    return (Chunking){
        .time_varying = field->time_varying,
        .rows = (int)even,
        .per_frame = (int64_t)pieces,
        .per_sample = (int64_t)pieces * field->frames,
        .value_bytes = number_type_size(dtype),
        .chunk_bytes = even * row_bytes,
        .frame_bytes = frame_bytes,
    };
}

Chunk chunking_chunk(const Chunking *chunking, int64_t row, int64_t number) {
    size_t frame = (size_t)(number / chunking->per_frame), piece = (size_t)(number % chunking->per_frame);
    size_t start = piece * chunking->chunk_bytes, left = chunking->frame_bytes - start;
    Chunk chunk = {.offset = frame * chunking->frame_bytes + start,
                   .bytes = left < chunking->chunk_bytes ? left : chunking->chunk_bytes,
                   .corner = {(hsize_t)row, frame}};
    chunk.corner[chunking->time_varying ? 2 : 1] = piece * (size_t)chunking->rows;
    return chunk;
}

void packer_free(Packer *packer) {
    libdeflate_free_compressor(packer->compressor);
    libdeflate_free_decompressor(packer->decompressor);
    free(packer->shuffled);
    *packer = (Packer){0};
}

static bool packer_reserve(Packer *packer, size_t bytes) {
    if (packer->shuffled && packer->capacity >= bytes) return true;
    free(packer->shuffled);
    packer->shuffled = malloc(bytes);
    packer->capacity = bytes;
    return packer->shuffled != NULL;
}

void *packer_pack(Packer *packer, const Chunking *chunking, Chunk chunk, const void *field, size_t *length) {
    if (!packer->compressor) packer->compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!packer->compressor || !packer_reserve(packer, chunking->chunk_bytes)) return NULL;
    size_t size = chunking->value_bytes, count = chunk.bytes / size, room = chunking->chunk_bytes / size;
    const unsigned char *values = (const unsigned char *)field + chunk.offset;
    for (size_t byte = 0; byte < size; byte++) {
        unsigned char *plane = packer->shuffled + byte * room;
        for (size_t i = 0; i < count; i++) plane[i] = values[i * size + byte];
        memset(plane + count, 0, room - count);
    }
    size_t bound = libdeflate_zlib_compress_bound(packer->compressor, chunking->chunk_bytes);
    void *packed = malloc(bound);
    if (packed)
        *length = libdeflate_zlib_compress(packer->compressor, packer->shuffled, chunking->chunk_bytes,
                                           packed, bound);
    return packed;
}

bool packer_unpack(Packer *packer, const Chunking *chunking, Chunk chunk, const void *packed, size_t length,
                   void *field) {
    if (!packer->decompressor) packer->decompressor = libdeflate_alloc_decompressor();
    if (!packer->decompressor || !packer_reserve(packer, chunking->chunk_bytes)) return false;
    if (libdeflate_zlib_decompress(packer->decompressor, packed, length, packer->shuffled,
                                   chunking->chunk_bytes, NULL) != LIBDEFLATE_SUCCESS)
        return false;
    size_t size = chunking->value_bytes, count = chunk.bytes / size, room = chunking->chunk_bytes / size;
    unsigned char *values = (unsigned char *)field + chunk.offset;
    for (size_t byte = 0; byte < size; byte++) {
        const unsigned char *plane = packer->shuffled + byte * room;
        for (size_t i = 0; i < count; i++) values[i * size + byte] = plane[i];
    }
    return true;
}
