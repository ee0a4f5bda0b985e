#include "generator/base/crc.h"

#include "generator/base/disk.h"

#include <errno.h>
#include <stdlib.h>

bool crc_add_file(uint32_t *crc, int file, int64_t from, int64_t to) {
    enum { BLOCK = 1 << 20 };
    char *block = malloc(BLOCK);
    if (!block) return false;
    while (from < to) {
        int64_t got = disk_read_at(file, block, (size_t)(to - from < BLOCK ? to - from : BLOCK), from);
        if (got == 0) errno = EIO;
        if (got <= 0) break;
        *crc = libdeflate_crc32(*crc, block, (size_t)got);
        from += got;
    }
    free(block);
    return from >= to;
}
