#include "generator/dataset/shard.h"

#include "generator/base/crc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define MAGIC "wavegen-seal-1 "
#define SEAL_FORM(word, short_word, number)                                                                  \
    MAGIC "fingerprint=%" word " split=%" short_word " first=%" number " count=%" number " bytes=%" number   \
          " head=%08x tail=%08x moments_at=%" number " moments=%08x"

Path seal_format(const Seal *seal) {
    Path line =
        path_printf(SEAL_FORM("s", "s", PRId64), seal->fingerprint, seal->split, seal->first, seal->count,
                    seal->bytes, seal->head_crc, seal->tail_crc, seal->moments_at, seal->moments_crc);
    line = path_printf("%s check=%08x", line.text, libdeflate_crc32(0, line.text, strlen(line.text)));
    return path_printf("%-*s", SEAL_BYTES, line.text);
}

// A seal counts only if formatting it again gives the very same text, its own checksum included.
static Seal seal_find(const char *head, int64_t length) {
    const char *text = memmem(head, (size_t)length, MAGIC, strlen(MAGIC));
    if (!text || text + SEAL_BYTES > head + length) return (Seal){0};
    char line[SEAL_BYTES + 1] = {0};
    memcpy(line, text, SEAL_BYTES);
    Seal seal = {0};
    // NOLINTNEXTLINE(cert-err34-c): the comparison below finds any failed conversion
    (void)sscanf(line, SEAL_FORM("16s", "7s", SCNd64), seal.fingerprint, seal.split, &seal.first, &seal.count,
                 &seal.bytes, &seal.head_crc, &seal.tail_crc, &seal.moments_at, &seal.moments_crc);
    if (memcmp(text, seal_format(&seal).text, SEAL_BYTES) != 0 || seal.bytes < SEAL_REACH) return (Seal){0};
    seal.file_crc = crc_join(libdeflate_crc32(seal.head_crc, text, SEAL_BYTES), seal.tail_crc,
                             crc_shift((uint64_t)(seal.bytes - (text - head) - SEAL_BYTES)));
    return seal;
}

// An HDF5 file records its own size in its first bytes, and the library keeps that up to date. So a file that
// was cut short can be told from one that a program made smaller. Returns -1 unless the file is HDF5.
static int64_t size_by_hdf5(const char *head, int64_t length) {
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    enum { SIGNATURE_BYTES = 8, SIZE_AT = 28 }; // in versions 2 and 3 of the superblock
    int64_t size = INT64_MAX;
    if (length >= SIZE_AT + (int64_t)sizeof size) memcpy(&size, head + SIZE_AT, sizeof size);
    return memcmp(head, signature, (size_t)(length < SIGNATURE_BYTES ? length : SIGNATURE_BYTES)) ? -1 : size;
}

#define conclude(status, verdict, ...)                                                                       \
    ((status)->state = (verdict), (void)snprintf((status)->trouble, sizeof(status)->trouble, __VA_ARGS__))

// Sets errno on failure.
static bool inspect_open_file(int file, ShardDepth depth, ShardStatus *status) {
    static const char zeros[SEAL_REACH];
    char head[SEAL_REACH] = {0};
    struct stat facts;
    int64_t length = fstat(file, &facts) == 0 ? disk_read_at(file, head, sizeof head, 0) : -1;
    if (length < 0) return false;
    *status = (ShardStatus){SHARD_WHOLE, seal_find(head, length)};
    int64_t size = facts.st_size, sealed = status->seal.bytes, recorded = size_by_hdf5(head, length);
    uint32_t crc = 0;
    if (sealed && size >= sealed && depth == READ_SEAL) return true;
    if (size == sealed && !crc_add_file(&crc, file, 0, size)) return false;
    if (recorded > size && !sealed)
        conclude(status, SHARD_DAMAGED, "truncated: it has %" PRId64 " bytes", size);
    else if (recorded > size && recorded == sealed)
        conclude(status, SHARD_DAMAGED, "truncated: it has %" PRId64 " of %" PRId64 " bytes", size, sealed);
    else if (!sealed)
        conclude(status, memcmp(head, zeros, sizeof zeros) ? SHARD_CHANGED : SHARD_DAMAGED,
                 "corrupt, or foreign: it does not begin as a shard does");
    else if (size != sealed && recorded == size)
        conclude(status, SHARD_EDITED, "edited: it has %" PRId64 " bytes, and gen wrote %" PRId64, size,
                 sealed);
    else if (size != sealed || crc != status->seal.file_crc)
        conclude(status, SHARD_CHANGED, "corrupt: its bytes do not match its checksum");
    return true;
}

bool shard_inspect_file(const char *path, ShardDepth depth, ShardStatus *status, Error *error) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool read = file >= 0 && inspect_open_file(file, depth, status);
    disk_close(file);
    if (read) return true;
    if (!disk_is_gone(errno)) return disk_fail(error, "read", path);
    struct stat link;
    *status = (ShardStatus){SHARD_MISSING, .trouble = "missing"};
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode))
        conclude(status, SHARD_DAMAGED, "a link that leads nowhere");
    return true;
}

// Even a truncated shard is kept if it is another dataset's, or holds further samples. One that seems
// replaceable by its seal is looked at again, byte by byte, since someone may have edited it.
bool shard_inspect(const Dataset *dataset, Shard shard, ShardDepth depth, ShardStatus *status, Error *error) {
    const Seal *seal = &status->seal;
    if (!shard_inspect_file(shard_path(dataset, shard).text, depth, status, error)) return false;
    if (!seal->bytes || !shard_is_replaceable(status->state)) return true;
    if (strcmp(seal->fingerprint, dataset->fingerprint) != 0)
        conclude(status, SHARD_FOREIGN, "foreign: its fingerprint is %s, and this dataset's is %s",
                 seal->fingerprint, dataset->fingerprint);
    else if (strcmp(seal->split, split_names[shard.split]) != 0 || seal->first != shard.first)
        conclude(status, SHARD_DAMAGED,
                 "misnumbered: it starts at %s sample %" PRId64 ", not at %s sample %" PRId64, seal->split,
                 seal->first, split_names[shard.split], shard.first);
    else if (seal->count != shard.count)
        conclude(status, seal->count < shard.count ? SHARD_SHORT : SHARD_LONG,
                 "from a run with another samples.%s: it holds %" PRId64 " samples, not %" PRId64,
                 seal->split, seal->count, shard.count);
    return depth == READ_EVERY_BYTE || status->state == SHARD_WHOLE || !shard_is_replaceable(status->state) ||
           shard_inspect(dataset, shard, READ_EVERY_BYTE, status, error);
}

bool shard_require(const Dataset *dataset, Shard shard, ShardDepth depth, Error *error) {
    ShardStatus status;
    return shard_inspect(dataset, shard, depth, &status, error) &&
           (status.state == SHARD_WHOLE || error_set(error, ERROR_RUN, "%.1500s is %s; " SEE_VERIFY,
                                                     shard_path(dataset, shard).text, status.trouble));
}

Seal shard_seal(const char *path) {
    const char *number = strrchr(path, '_');
    size_t digits = number ? strspn(number + 1, "0123456789") : 0;
    ShardStatus status;
    bool is_read = digits >= 5 && strcmp(number + 1 + digits, ".h5") == 0 &&
                   shard_inspect_file(path, READ_SEAL, &status, &(Error){0});
    return is_read ? status.seal : (Seal){0};
}
