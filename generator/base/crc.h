// CRC-32, as zlib defines it, of files and of pieces that were summed apart.
#ifndef WAVEGEN_CRC_H
#define WAVEGEN_CRC_H

#include "kernels/core/crc.h"

#include <libdeflate.h>

// Continues *crc over bytes from, ..., to - 1 of a file. Sets errno on failure.
bool crc_add_file(uint32_t *crc, int file, int64_t from, int64_t to);

#endif
