// From a config's file or text to its JSON tree, within the limits on its size.
#ifndef WAVEGEN_CONFIG_SOURCE_H
#define WAVEGEN_CONFIG_SOURCE_H

#include "generator/base/text.h"

typedef struct {
    const char *path; // the config file; or, with `text`, its name in messages
    const char *text; // optional; input files are then relative to the working directory
    size_t length;
    const char *const *settings; // key.path=VALUE, applied in order
    int setting_count;
    const char *directory; // optional; replaces output.directory
    // Leaves the input files closed, for a dataset's own config.json, which records a hash of each. The
    // ensemble then cannot draw samples that need them.
    bool skip_inputs;
    // It gets the warnings about the config, if that is valid. Later it gets those about the samples, from
    // any thread but one at a time.
    Listener listener;
    // The caller brings arrays. So samples and families may be absent, and a medium may be "given".
    bool takes_arrays;
    const int *stop; // optional; once it is set, reading input files fails with ERROR_STOPPED
} ConfigSource;

// What an ensemble owns: its resolved config, and the memory that its reader allocated.
typedef struct {
    struct cJSON *root;
    struct Allocation *allocations;
} ConfigStorage;

struct cJSON *source_parse(const ConfigSource *source, Error *error);

// Whether its defaults are written out, which tells a dataset's config.json from a config that someone typed.
bool source_is_filled_in(const struct cJSON *root);

#endif
