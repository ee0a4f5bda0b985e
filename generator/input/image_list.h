// The PNG files that a path stands for.
#ifndef WAVEGEN_IMAGE_LIST_H
#define WAVEGEN_IMAGE_LIST_H

#include "kernels/error.h"

#include <glob.h>

// `path` is one file, a folder (its visible *.png, in any letter case) or a pattern. Fills a zeroed list
// with at least one file, in byte order whatever the locale. The caller calls globfree, also on failure.
bool image_list_find(glob_t *list, const char *path, Error *error);

#endif
