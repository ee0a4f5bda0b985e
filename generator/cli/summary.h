// Where a run's time went: for people, and as JSON.
#ifndef WAVEGEN_SUMMARY_H
#define WAVEGEN_SUMMARY_H

#include "generator/dataset/generation.h"
#include "generator/run/usage.h"

typedef struct {
    const Generation *generation; // has ended
    Usage usage;
    double load_seconds, total_seconds;
    ErrorKind status;
} Summary;

void summary_tell(const Summary *summary, Listener listener);
bool summary_save(const Summary *summary, const char *path, Error *error);

#endif
