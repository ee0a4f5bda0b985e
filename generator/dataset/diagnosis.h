// Which samples of a shard are damaged, when the file as a whole fails its checksum.
#ifndef WAVEGEN_DIAGNOSIS_H
#define WAVEGEN_DIAGNOSIS_H

#include "generator/dataset/layout.h"

// Appends "; " and the samples, if it can name them. HDF5 may crash or hang on a damaged file, so a forked
// child reads it: call this only while the process has no other threads at work.
void diagnose_shard(const Layout *layout, Shard shard, Text *trouble);

#endif
