#ifndef WAVEGEN_VERSION_H
#define WAVEGEN_VERSION_H

#define WAVEGEN_VERSION "2.0.0"

// Raise it with any change to the samples that a resolved config and its plan give. It is part of every
// fingerprint, so a dataset never mixes two revisions. Folders that record none are of revision 1.
enum { NUMERICS_REVISION = 2 };

#endif
