// What a run that has ended did, and where its time went: for people, and as JSON.
#ifndef WAVEGEN_SUMMARY_H
#define WAVEGEN_SUMMARY_H

#include "generator/dataset/generation.h"

// What it wrote and the label error; for a verbose run, also its speed and its shares of time.
void summary_tell(const Generation *run, ErrorKind status);
bool summary_save(const Generation *run, ErrorKind status, const char *path, Error *error);

#endif
