// The files that a path stands for.
#ifndef WAVEGEN_FILE_LIST_H
#define WAVEGEN_FILE_LIST_H

#include "kernels/core/error.h"

#include <glob.h>
#include <stdint.h>

// `path` is one file, a pattern, or a folder of one kind of file. Fills a zeroed list with at least one file,
// in the order of the numbers in their names. The caller calls globfree, also on failure.
bool file_list_find(glob_t *list, const char *path, Error *error);
// By how much the numbers in a file's path exceed those of the file before it: 2 from case7 to case9.
uint64_t file_list_step(const glob_t *list, size_t file);

#endif
