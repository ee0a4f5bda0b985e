// What state a shard's file is in. Resuming, finishing, verifying and reading all ask here.
//
// The answer rests on the seal: a line of text near the start of the file that says which shard it is, and
// holds the checksum of all other bytes. HDF5 is not asked, because it may crash or hang on a damaged file.
#ifndef WAVEGEN_SHARD_H
#define WAVEGEN_SHARD_H

#include "generator/dataset/dataset.h"

enum { SEAL_BYTES = 256, SEAL_REACH = 8192 }; // its length; it lies within the file's first SEAL_REACH bytes

typedef struct {
    Fingerprint fingerprint;
    char split[8];
    int64_t first, count, bytes, moments_at;
    uint32_t head_crc, tail_crc, moments_crc;
    uint32_t file_crc; // not stored: the CRC that the whole file should have
} Seal;

Path seal_format(const Seal *seal); // SEAL_BYTES of text

typedef enum {
    SHARD_WHOLE,
    SHARD_MISSING,
    // These hold nothing that gen cannot make again.
    SHARD_DAMAGED, // cut short, all zeros as after a crash, a link that leads nowhere, or under a wrong
                   // number
    SHARD_SHORT,   // made before `samples` was raised
    // These may hold someone's work.
    SHARD_CHANGED, // it has no seal, or does not match it; damage and an edit can look the same
    SHARD_FOREIGN, // of another dataset
    SHARD_EDITED,  // a complete HDF5 file, of another size than its seal says
    SHARD_LONG,    // holds more samples than the config asks for
} ShardState;

// Whether nothing is lost if gen removes the file, or puts the right shard in its place.
static inline bool shard_is_replaceable(ShardState state) {
    return state <= SHARD_SHORT;
}

typedef struct {
    ShardState state;
    Seal seal;         // zeroed if the file has none
    char trouble[160]; // such as "truncated: it has 10 of 20 bytes"
} ShardStatus;

// READ_SEAL takes a shard for whole if its seal is right and none of its bytes are missing. It goes on to
// read every byte before it calls a shard short or misnumbered, since gen removes those.
typedef enum { READ_SEAL, READ_EVERY_BYTE } ShardDepth;

// Inspecting fails only if the file is there and cannot be read. shard_inspect_file knows of no dataset, so
// to it a sound shard of any dataset is whole.
bool shard_inspect(const Dataset *dataset, Shard shard, ShardDepth depth, ShardStatus *status, Error *error);
bool shard_inspect_file(const char *path, ShardDepth depth, ShardStatus *status, Error *error);

// Fails, with the remedy, unless the shard is whole.
bool shard_require(const Dataset *dataset, Shard shard, ShardDepth depth, Error *error);
#define SEE_VERIFY "`gen verify` says how to mend the dataset"

// The seal of any dataset's shard. It is zeroed unless the file has one, and a name such as shards have.
Seal shard_seal(const char *path);

#endif
