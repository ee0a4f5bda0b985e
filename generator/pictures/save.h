// Putting pictures on disk.
#ifndef WAVEGEN_SAVE_H
#define WAVEGEN_SAVE_H

#include "generator/base/text.h"

// Makes the folders on the way, and leaves no part of a file that it could not write whole.
bool save_file(const char *path, const Text *bytes, Error *error);

#endif
