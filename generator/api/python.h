// What libwavegen offers only to our Python package.
//
// The package makes its ctypes declarations from the text of wavegen.h and of this header. So both keep to
// structs of numbers, arrays and pointers, to enums that count from 0, and to plain prototypes.
#ifndef WAVEGEN_API_PYTHON_H
#define WAVEGEN_API_PYTHON_H

#include "generator/wavegen.h"

WAVEGEN_API const char *wavegen_python_headers(void);

// ---- DLPack's capsules. These need the GIL.

typedef struct PyObject PyObject;

// Describes the tensor in a caller's capsule, which stays the caller's. Returns DLPack's code of its type,
// and leaves input->type alone unless that is a wavegen_type.
WAVEGEN_API int wavegen_python_describe(PyObject *capsule, wavegen_input *input);
// An unversioned capsule of one of the batch's arrays.
WAVEGEN_API PyObject *wavegen_python_wrap(const wavegen_batch *batch, const wavegen_array *array);
// Another capsule of the array in a capsule from wavegen_python_wrap.
WAVEGEN_API PyObject *wavegen_python_share(PyObject *capsule, int versioned);

// ---- Items

// From each sample's JSON, fills float64 [sample][row][column] of sources, and [sample][value] of receivers.
// `shared_shots` is the JSON of the shots' positions, if those are not drawn.
WAVEGEN_API wavegen_status wavegen_python_drawn(const char *const *parameters, int64_t count,
                                                const char *shared_shots, void *sources, int rows,
                                                int columns, void *receivers, int values);

// Calls take(json, items, bytes) with what the options choose from a manifest's outputs: the JSON of
// items_write, and the Items to copy for a wavegen_python_shard.
WAVEGEN_API wavegen_status wavegen_python_items(const wavegen_options *options, const char *manifest,
                                                void *take);

typedef struct {
    const char *items;
    const int64_t *offsets; // of each output in the file, or -1 if it is compressed
    const char *crcs;       // uint32 [row][checksum]; NULL if none is checked
    void *verified; // a byte for each, set once that is known to be right; NULL to check at every read
    int32_t file;
    int32_t checksums; // of a sample: one for each frame, or one for all
} wavegen_python_shard;

// Fills the arrays of a sample's item number `shift`, except array a if bit a of `filled` is set. Returns 0
// or an errno: ENODATA if the file ends early, and EBADMSG for a wrong checksum.
//
// `unpacked` is [frame][output] of pointers to the blocks of compressed outputs. With `only_lists` nothing
// is read, and each entry that is needed is made not NULL.
WAVEGEN_API int wavegen_python_read(const wavegen_python_shard *shard, int64_t row, int shift, int filled,
                                    void *unpacked, int only_lists, void *x, void *y, void *record);

#endif
