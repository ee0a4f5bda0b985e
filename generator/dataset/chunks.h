// Compressed outputs: how they are cut into chunks, and HDF5's shuffle and deflate filters. Those are done
// here with libdeflate, so that threads need not queue for HDF5's lock.
#ifndef WAVEGEN_CHUNKS_H
#define WAVEGEN_CHUNKS_H

#include "generator/dataset/dataset.h"
#include "generator/dataset/hdf5_scope.h"

enum { DEFLATE_LEVEL = 1 };

// Some rows of one frame of one output of one sample, where a row is an index of the slowest axis.
typedef struct {
    int output;
    hsize_t corner[MAX_ARRAY_RANK]; // within the shard's array
    size_t offset, bytes;           // of its values, within those of the sample's output
    size_t room, value_bytes; // the full size of a chunk, to which a frame's last one is padded with zeros
} Chunk;

size_t chunk_rows(const Output *output);
int64_t chunks_per_sample(const Dataset *dataset);
// `sample` counts within the shard. A sample's chunks are numbered by output, then frame.
Chunk chunk_numbered(const Dataset *dataset, int64_t sample, int64_t number);

// Memory for one thread's packing or unpacking. Start from a zeroed one.
typedef struct {
    struct libdeflate_compressor *compressor;
    struct libdeflate_decompressor *decompressor;
    unsigned char *shuffled;
} Packer;

void packer_free(Packer *packer);
// `values` are the whole sample's. This returns memory that the caller frees, or NULL if there is none.
void *packer_pack(Packer *packer, const Chunk *chunk, const void *values, size_t *length);
// False if the bytes are not such a chunk, or memory runs out.
bool packer_unpack(Packer *packer, const Chunk *chunk, const void *packed, size_t length, void *values);

#endif
