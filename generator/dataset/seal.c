#include "generator/dataset/seal.h"

#include "generator/base/crc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "wavegen-seal-1 "

void seal_format(const Seal *seal, char text[SEAL_BYTES]) {
    Path line = path_printf(MAGIC "fingerprint=%s split=%s first=%" PRId64 " count=%" PRId64 " bytes=%" PRId64
                                  " head=%08x tail=%08x moments_at=%" PRId64 " moments=%08x",
                            seal->fingerprint, seal->split, seal->first, seal->count, seal->bytes,
                            seal->head_crc, seal->tail_crc, seal->moments_at, seal->moments_crc);
    uint32_t check = libdeflate_crc32(0, line.text, strlen(line.text));
    Path checked = path_printf("%s check=%08x", line.text, check);
    memset(text, ' ', SEAL_BYTES);
    memcpy(text, checked.text, strnlen(checked.text, SEAL_BYTES));
}

static const char *value_of(const char *line, const char *key) {
    const char *found = strstr(line, key);
    return found ? found + strlen(key) : "";
}

static void copy_word(char *word, size_t capacity, const char *from) {
    size_t length = strcspn(from, " ");
    if (length >= capacity) length = 0;
    memcpy(word, from, length);
    word[length] = '\0';
}

// Lenient, because a seal counts only if formatting it again gives the very same text.
static bool seal_parse(const char *text, Seal *seal) {
    char line[SEAL_BYTES + 1] = {0}, again[SEAL_BYTES];
    memcpy(line, text, SEAL_BYTES);
    copy_word(seal->fingerprint, sizeof seal->fingerprint, value_of(line, " fingerprint="));
    copy_word(seal->split, sizeof seal->split, value_of(line, " split="));
    seal->first = strtoll(value_of(line, " first="), NULL, 10);
    seal->count = strtoll(value_of(line, " count="), NULL, 10);
    seal->bytes = strtoll(value_of(line, " bytes="), NULL, 10);
    seal->moments_at = strtoll(value_of(line, " moments_at="), NULL, 10);
    seal->head_crc = (uint32_t)strtoul(value_of(line, " head="), NULL, 16);
    seal->tail_crc = (uint32_t)strtoul(value_of(line, " tail="), NULL, 16);
    seal->moments_crc = (uint32_t)strtoul(value_of(line, " moments="), NULL, 16);
    seal_format(seal, again);
    return memcmp(text, again, SEAL_BYTES) == 0 && seal->bytes >= SEAL_REACH;
}

static ShardState seal_find(const char *head, int64_t length, Seal *seal) {
    const char *text = memmem(head, (size_t)length, MAGIC, strlen(MAGIC));
    if (!text || text + SEAL_BYTES > head + length || !seal_parse(text, seal)) {
        *seal = (Seal){.bytes_found = seal->bytes_found};
        return length < SEAL_REACH ? SHARD_TRUNCATED : SHARD_UNSEALED;
    }
    seal->at = text - head;
    seal->file_crc = crc_join(libdeflate_crc32(seal->head_crc, text, SEAL_BYTES), seal->tail_crc,
                              crc_shift((uint64_t)(seal->bytes - seal->at - SEAL_BYTES)));
    return seal->bytes_found < seal->bytes ? SHARD_TRUNCATED : SHARD_WHOLE;
}

bool seal_read(const char *path, Seal *seal, ShardState *state, Error *error) {
    *seal = (Seal){0};
    *state = SHARD_MISSING;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && !disk_is_gone(errno)) return disk_fail(error, "read", path);
    if (file < 0) {
        struct stat link;
        if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode)) *state = SHARD_UNSEALED; // leads nowhere
        return true;
    }
    char head[SEAL_REACH];
    struct stat status;
    int64_t length = fstat(file, &status) == 0 ? disk_read_at(file, head, sizeof head, 0) : -1;
    disk_close(file);
    if (length < 0) return errno == ESTALE || disk_fail(error, "read", path);
    seal->bytes_found = status.st_size;
    *state = seal_find(head, length, seal);
    return true;
}

bool seal_inspect(const Layout *layout, Shard shard, Seal *seal, ShardState *state, Error *error) {
    if (!seal_read(layout_shard_path(layout, shard).text, seal, state, error)) return false;
    if (*state != SHARD_WHOLE) return true;
    if (strcmp(seal->fingerprint, layout->fingerprint) != 0)
        *state = SHARD_FOREIGN;
    else if (strcmp(seal->split, split_names[shard.split]) != 0 || seal->first != shard.first)
        *state = SHARD_MISNUMBERED;
    else if (seal->count != shard.count)
        *state = seal->count < shard.count ? SHARD_SHORT : SHARD_LONG;
    return true;
}

bool seal_verify(const Layout *layout, Shard shard, Seal *seal, ShardState *state, Error *error) {
    if (!seal_inspect(layout, shard, seal, state, error)) return false;
    if (*state != SHARD_WHOLE) return true;
    Path path = layout_shard_path(layout, shard);
    uint32_t crc = 0;
    int file = open(path.text, O_RDONLY | O_CLOEXEC);
    bool read = file >= 0 && crc_add_file(&crc, file, 0, seal->bytes_found);
    disk_close(file);
    if (!read) return disk_fail(error, "read", path.text);
    if (crc != seal->file_crc || seal->bytes_found != seal->bytes) *state = SHARD_CORRUPT;
    return true;
}

bool seal_marks_own_file(const char *path, Seal *seal) {
    const char *number = strrchr(path, '_');
    size_t digits = number ? strspn(number + 1, "0123456789") : 0;
    ShardState state;
    Error ignored;
    return digits >= 5 && strcmp(number + 1 + digits, ".h5") == 0 &&
           seal_read(path, seal, &state, &ignored) && seal->bytes > 0;
}

void seal_describe(const Layout *layout, Shard shard, const Seal *seal, ShardState state, Text *text) {
    switch (state) {
    case SHARD_WHOLE:
        text_add(text, "whole");
        break;
    case SHARD_MISSING:
        text_add(text, "missing");
        break;
    case SHARD_TRUNCATED:
        text_printf(text, "truncated: it has %" PRId64, seal->bytes_found);
        if (seal->bytes) text_printf(text, " of %" PRId64, seal->bytes);
        text_add(text, " bytes");
        break;
    case SHARD_UNSEALED:
        text_add(text, "corrupt, or foreign: it does not begin as a shard does");
        break;
    case SHARD_FOREIGN:
        text_printf(text, "foreign: its fingerprint is %s, and this dataset's is %s", seal->fingerprint,
                    layout->fingerprint);
        break;
    case SHARD_MISNUMBERED:
        text_printf(text, "misnumbered: it starts at %s sample %" PRId64 ", not at %s sample %" PRId64,
                    seal->split, seal->first, split_names[shard.split], shard.first);
        break;
    case SHARD_SHORT:
    case SHARD_LONG:
        text_printf(text, "from a run with another samples.%s: it holds %" PRId64 " samples, not %" PRId64,
                    seal->split, seal->count, shard.count);
        break;
    case SHARD_CORRUPT:
        text_add(text, "corrupt: its bytes do not match its checksum");
        break;
    }
}
