// Checks a whole dataset from nothing but its folder, reports each problem, and says how to repair it.
#ifndef WAVEGEN_VERIFICATION_H
#define WAVEGEN_VERIFICATION_H

#include "generator/dataset/catalog.h"
#include "generator/dataset/folder.h"
#include "generator/run/hardware.h"

typedef struct {
    HardwareOptions hardware; // its listener hears the warnings
    int64_t to_resolve;       // samples to solve again in float64
    bool repairs;             // remove damaged shards, so that the next run makes them again
    bool is_quiet;            // print nothing about an intact dataset
    Stage *stage;             // optional
} VerifyOptions;

// Appends a line for each problem, and fails (ERROR_RUN) if it finds any.
bool verify_dataset(const char *directory, const VerifyOptions *options, Text *lines, Error *error);

// ---- Its steps

typedef struct {
    ShardState state;
    uint64_t stamp; // the file's disk_stamp before it was read
    Text trouble;   // empty for a sound shard
} Finding;

typedef struct {
    uint32_t checksum;
    Split split;
    int64_t index;
} SampleKey;

typedef enum { MEND_BY_RERUN, MEND_BY_REMOVAL, MEND_BY_RENAMING, MEND_BY_HAND, MEND_COUNT } Remedy;

typedef struct {
    const VerifyOptions *options;
    Text *lines;
    Catalog catalog;
    Folder folder; // its dataset is the catalog's, and has an ensemble only if this gen could add to it
    // In a folder of this revision: the one of config.json and plan.json that is wrong, if any, and how.
    const char *wrong_file;
    Error wrong;
    Ensemble *with_inputs; // the ensemble again with its input files open, if they are needed
    Error inputs;          // why the input files cannot be used; ERROR_NONE if they can

    Finding *findings; // for each shard
    Seal *seals;       // zeroed for a shard that is not sound
    SampleKey *keys;   // of the samples whose shards match their seals, in no order
    _Atomic int64_t key_count;
    Text duplicates, leaks; // describe the samples that equal another of the same split, or of another
    int64_t problems, left[MEND_COUNT]; // the second counts those that --repair has not dealt with
} Verification;

// Reads every byte and every sample (inspection.c). Damage is a finding; this fails only when it cannot look.
// It forks, so no other thread may be inside HDF5.
bool verify_shards(Verification *check, Error *error);
// Solves some samples again (resolve.c). A wrong one becomes its shard's trouble.
bool verify_labels(Verification *check, Error *error);

#endif
