// Files that appear whole or not at all, on local and shared file systems.
#ifndef WAVEGEN_DISK_H
#define WAVEGEN_DISK_H

#include "generator/base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

// One byte longer than the system allows, so that a path that was cut to fit is still refused.
typedef struct {
    char text[PATH_MAX + 1];
} Path;
Path path_printf(const char *format, ...) PRINTF_LIKE(1, 2);

// Writes "cannot VERB PATH: cause; remedy". `code` is an errno or 0, and picks the remedy. Unless `cause` is
// given, it gives the cause too.
void disk_describe(Error *error, const char *verb, const char *path, int code, const char *cause);
// Like error_set, these macros are false. disk_fail takes its code from errno.
#define disk_fail(error, verb, path) disk_fail_with(error, verb, path, errno)
#define disk_fail_with(error, verb, path, code) (disk_describe(error, verb, path, code, NULL), false)
// Whether an errno says that someone else removed the file. NFS says ESTALE if they did so on another host.
bool disk_is_gone(int cause);

// Each sets errno on failure. Reading returns fewer bytes only at the end of the file, and -1 on failure.
bool disk_write_at(int file, const void *bytes, size_t length, int64_t offset);
int64_t disk_read_at(int file, void *bytes, size_t length, int64_t offset);
int64_t disk_read_part(const char *path, void *bytes, size_t length, int64_t offset);
// Ignores failure and keeps errno: for a file that was only read, or has failed already. Accepts -1.
void disk_close(int file);

bool disk_exists(const char *path);
// Changes when the file is written or replaced. 0 if there is none.
uint64_t disk_stamp(const char *path);
bool disk_make_folder(const char *path, Error *error);  // its parent must exist
bool disk_make_folders(const char *path, Error *error); // parents too
bool disk_sync_folder(const char *path, Error *error);
bool disk_remove(const char *path, Error *error); // succeeds if it is gone already

// An open folder. It stays the same folder even if it is moved, or another takes its path.
typedef struct {
    int descriptor;   // minus the errno if it could not be opened
    const char *path; // for messages
} OpenFolder;

OpenFolder disk_open_folder(const char *path);
void disk_close_folder(OpenFolder *folder);
// Appends the whole file, but nothing of one that is larger than `limit` or is no regular file. It sets errno
// on failure, which may be the folder's. Running out of memory sets content->failed.
bool disk_read_in(OpenFolder folder, const char *name, int64_t limit, Text *content);
bool disk_remove_in(OpenFolder folder, const char *name, Error *error); // succeeds if it is gone already
// Frees a file's name, and loses nothing: it becomes NAME.kept, or NAME.kept2, ... if that is taken.
bool disk_set_aside(OpenFolder folder, const char *name, Path *kept, Error *error);

// Appends the names in the folder ROOT/PREFIX, each with the prefix before it and a zero byte after it. A
// folder that does not exist has none.
bool disk_list(const char *root, const char *prefix, Text *names, Error *error);
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here
#define FOR_NAMES(name, names) for (const char *name = text_get(names); *name; name += strlen(name) + 1)

// The last part of a path, and all before that.
const char *path_name(const char *path);
Path path_folder(const char *path);

// Gives a synced temporary file its final name in the same folder. With KEEP_FIRST, a file already there
// stays.
typedef enum { KEEP_FIRST, KEEP_LAST } Precedence;
bool disk_publish(const char *temporary, const char *path, Precedence precedence, Error *error);
// Writes and syncs a small file that must not exist yet. Sets errno.
bool disk_write_new(const char *path, const Text *content);

#endif
