// Files that appear whole or not at all, on local and shared file systems.
#ifndef WAVEGEN_DISK_H
#define WAVEGEN_DISK_H

#include "generator/base/text.h"

#include <limits.h>
#include <stdint.h>

// A path that is too long stays too long, so the system refuses it.
typedef struct {
    char text[PATH_MAX + 1];
} Path;
Path path_printf(const char *format, ...) PRINTF_LIKE(1, 2);

// "cannot VERB PATH: cause; remedy", from errno or from a cause in words. Both are false.
void disk_describe(Error *error, const char *verb, const char *path, const char *cause);
#define disk_fail(error, verb, path) (disk_describe(error, verb, path, NULL), false)
#define disk_fail_because(error, verb, path, cause) (disk_describe(error, verb, path, cause), false)
// Whether such a failure was only that someone else removed the file.
bool disk_file_vanished(const Error *error);

// These two set errno. Reading returns fewer bytes only at the end of the file, and -1 on failure.
bool disk_write_at(int file, const void *bytes, size_t length, int64_t offset);
int64_t disk_read_at(int file, void *bytes, size_t length, int64_t offset);
// For a file whose content is not at stake. Keeps errno.
void disk_close(int file);

bool disk_exists(const char *path);
bool disk_make_folders(const char *path, Error *error);
bool disk_sync_folder(const char *path, Error *error);
bool disk_remove(const char *path, Error *error); // succeeds if it is gone already

// Visits each entry; a folder that does not exist has none.
typedef bool DiskVisitor(void *context, const char *name, Error *error);
bool disk_list(const char *folder, DiskVisitor *visit, void *context, Error *error);

// Temporary files carry their owner's name, so that they never clash and the dead's can be found.
Path disk_temporary(const char *folder, const char *owner, const char *tag);
bool disk_temporary_owner(const char *name, char *owner, size_t capacity);

// Gives a synced temporary file in `folder` its final name. With KEEP_FIRST, a file already there stays.
typedef enum { KEEP_FIRST, KEEP_LAST } Precedence;
bool disk_publish(const char *folder, const char *temporary, const char *path, Precedence precedence,
                  Error *error);
// All of that for a small file.
bool disk_save(const char *folder, const char *name, const char *owner, const Text *content,
               Precedence precedence, Error *error);

#endif
