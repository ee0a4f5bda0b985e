// Compressed fields: how they are cut into chunks, and HDF5's shuffle and deflate filters done with
// libdeflate, outside the library's lock.
#ifndef WAVEGEN_CHUNKS_H
#define WAVEGEN_CHUNKS_H

#include "generator/dataset/hdf5_scope.h"
#include "kernels/output/output.h"

enum { DEFLATE_LEVEL = 1 };

// A chunk is `rows` of the slowest axis in one frame of one sample. A frame's last chunk is padded with
// zeros.
typedef struct {
    bool time_varying;
    int rows;
    int64_t per_frame, per_sample;
    size_t value_bytes, chunk_bytes, frame_bytes;
} Chunking;

typedef struct {
    size_t offset, bytes;     // within the sample's field
    hsize_t corner[MAX_RANK]; // within the array
} Chunk;

Chunking chunking_of(NumberType dtype, const Output *field);
Chunk chunking_chunk(const Chunking *chunking, int64_t row, int64_t number);

// Memory for one thread's packing or unpacking. Start from a zeroed one.
typedef struct {
    struct libdeflate_compressor *compressor;
    struct libdeflate_decompressor *decompressor;
    unsigned char *shuffled;
    size_t capacity;
} Packer;

void packer_free(Packer *packer);
// Returns memory that the caller frees, or NULL if there is none.
void *packer_pack(Packer *packer, const Chunking *chunking, Chunk chunk, const void *field, size_t *length);
// False if the bytes are not such a chunk, or memory runs out.
bool packer_unpack(Packer *packer, const Chunking *chunking, Chunk chunk, const void *packed, size_t length,
                   void *field);

#endif
