// Reading samples back from a dataset's folder, which is all that it needs.
#ifndef WAVEGEN_READER_H
#define WAVEGEN_READER_H

#include "generator/config/ensemble.h"
#include "kernels/output.h"

// For one thread at a time. It keeps one shard open, so reading in order is fastest.
typedef struct Reader Reader;

// Reads config.json, leaving input files closed. The dataset need not be finished.
Reader *reader_open(const char *directory, Error *error);
void reader_close(Reader *reader);
const Ensemble *reader_ensemble(const Reader *reader);

// fields[f] is the sample's stored values of output_fields' field f, and lasts until the next call. A
// missing or damaged shard, or a sample that fails its checksum, is an error that names it.
bool reader_sample(Reader *reader, Split split, int64_t index, const void *fields[MAX_FIELDS], Error *error);

#endif
