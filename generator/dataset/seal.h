// The line of text near the start of a shard that says what it is and covers all its bytes. Resuming,
// finishing and verifying rest on it, because HDF5 may crash or hang on a damaged file.
#ifndef WAVEGEN_SEAL_H
#define WAVEGEN_SEAL_H

#include "generator/dataset/layout.h"

enum { SEAL_BYTES = 256, SEAL_REACH = 8192 }; // its length; it lies within the file's first SEAL_REACH bytes

typedef struct {
    char fingerprint[17], split[8];
    int64_t first, count, bytes;
    int64_t moments_at;
    uint32_t head_crc, tail_crc, moments_crc;
    // Not stored, but known on reading.
    int64_t at, bytes_found;
    uint32_t file_crc; // what the whole file's should be
} Seal;

void seal_format(const Seal *seal, char text[SEAL_BYTES]);

typedef enum {
    SHARD_WHOLE, // as far as its seal and size tell
    SHARD_MISSING,
    SHARD_TRUNCATED,
    SHARD_UNSEALED,    // not a shard, or damaged where the seal lies
    SHARD_FOREIGN,     // of another dataset
    SHARD_MISNUMBERED, // of this dataset, under another shard's name
    SHARD_SHORT,       // made before `samples` was raised
    SHARD_LONG,        // holds more samples than the config asks for
    SHARD_CORRUPT,     // only from seal_verify
} ShardState;

// These fail only when the file is there and cannot be read.
// Whether the file has a seal at all: SHARD_WHOLE, SHARD_MISSING, SHARD_TRUNCATED or SHARD_UNSEALED.
bool seal_read(const char *path, Seal *seal, ShardState *state, Error *error);
// Whether it is the shard that the layout wants in this place.
bool seal_inspect(const Layout *layout, Shard shard, Seal *seal, ShardState *state, Error *error);
// The same, reading every byte.
bool seal_verify(const Layout *layout, Shard shard, Seal *seal, ShardState *state, Error *error);

// Whether gen gave this file its content and, by the look of it, its name; for whichever dataset.
bool seal_marks_own_file(const char *path, Seal *seal);

// What is wrong, such as "truncated: 10 of 20 bytes".
void seal_describe(const Layout *layout, Shard shard, const Seal *seal, ShardState state, Text *text);

#endif
