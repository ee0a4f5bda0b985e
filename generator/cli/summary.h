// What a run did and where its time went: for people, and as JSON.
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

// What it wrote and the label error; with `is_verbose`, also its speed and its shares of time.
void summary_tell(const Summary *summary, bool is_verbose, Listener listener);
bool summary_save(const Summary *summary, const char *path, Error *error);

#endif
