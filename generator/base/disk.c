#include "generator/base/disk.h"

#include "generator/base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Path path_printf(const char *format, ...) {
    Path path;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path.text, sizeof path.text, format, arguments) < 0) path.text[0] = '\0';
    va_end(arguments);
    return path;
}

static const char *remedy_for(int code) {
    static const char not_a_disk[] =
        "this file system may be an object store's mount, which cannot rename "
        "files or write them out of order; generate on a disk, then copy the folder";
    static const struct {
        int code;
        const char *remedy;
    } remedies[] = {
        {ENOSPC, "free some space, then run the same command again"},
        {EDQUOT, "free some space or ask for a larger quota, then run the same command again"},
        {EFBIG, "raise the file size limit (ulimit -f), or lower output.samples_per_shard"},
        {EMFILE, "raise the limit on open files (ulimit -n)"},
        {EROFS, "use a folder that can be written"},
        {EACCES, "check the permissions, or use another folder"},
        {EPERM, "check the permissions, or use another folder"},
        {ENOTDIR, "check the path"},
        {ENAMETOOLONG, "use a shorter path or name"},
        {ENOSYS, not_a_disk},
        {ENOTSUP, not_a_disk},
        {ESPIPE, not_a_disk},
        {EINVAL, not_a_disk},
    };
    for (int i = 0; i < COUNT_OF(remedies); i++)
        if (remedies[i].code == code) return remedies[i].remedy;
    return "check the file system, then run the same command again";
}

void disk_describe(Error *error, const char *verb, const char *path, int code, const char *cause) {
    error_write(error, ERROR_RUN, "cannot %s %.1500s: %s; %s", verb, path, cause ? cause : strerror(code),
                remedy_for(code));
    error->system_error = code;
}

bool disk_is_gone(int cause) {
    return cause == ENOENT || cause == ESTALE;
}

bool disk_write_at(int file, const void *bytes, size_t length, int64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t step = pwrite(file, (const char *)bytes + done, length - done, offset + (int64_t)done);
        if (step < 0 && errno == EINTR) continue;
        if (step == 0) errno = ENOSPC;
        if (step <= 0) return false;
        done += (size_t)step;
    }
    return true;
}

int64_t disk_read_at(int file, void *bytes, size_t length, int64_t offset) {
    size_t done = 0;
    while (done < length) {
        ssize_t step = pread(file, (char *)bytes + done, length - done, offset + (int64_t)done);
        if (step < 0 && errno == EINTR) continue;
        if (step < 0) return -1;
        if (step == 0) break;
        done += (size_t)step;
    }
    return (int64_t)done;
}

int64_t disk_read_part(const char *path, void *bytes, size_t length, int64_t offset) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    int64_t got = file < 0 ? -1 : disk_read_at(file, bytes, length, offset);
    disk_close(file);
    return got;
}

void disk_close(int file) {
    int before = errno;
    if (file >= 0) (void)close(file);
    errno = before;
}

bool disk_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

uint64_t disk_stamp(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) return 0;
    Path facts =
        path_printf("%llu %lld %lld.%ld", (unsigned long long)status.st_ino, (long long)status.st_size,
                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return hash_bytes(HASH_START, facts.text, strlen(facts.text));
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool disk_make_folder(const char *path, Error *error) {
    if (mkdir(path, 0777) == 0) return true;
    int cause = errno == EEXIST ? ENOTDIR : errno;
    return is_folder(path) || disk_fail_with(error, "create the folder", path, cause);
}

bool disk_make_folders(const char *path, Error *error) {
    if (is_folder(path)) return true;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (slash > path && !disk_make_folder(path_printf("%.*s", (int)(slash - path), path).text, error))
            return false;
    return disk_make_folder(path, error);
}

bool disk_sync_folder(const char *path, Error *error) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    // Some file systems cannot sync a folder, and have no need to.
    bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP);
    disk_close(folder);
    return synced || disk_fail(error, "sync", path);
}

bool disk_remove(const char *path, Error *error) {
    return unlink(path) == 0 || disk_is_gone(errno) || disk_fail(error, "remove", path);
}

OpenFolder disk_open_folder(const char *path) {
    int descriptor = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (OpenFolder){descriptor < 0 ? -errno : descriptor, path};
}

void disk_close_folder(OpenFolder *folder) {
    disk_close(folder->descriptor);
}

static bool read_whole(OpenFolder folder, const char *name, int64_t limit, Text *content) {
    int file = openat(folder.descriptor, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    char block[16384];
    struct stat status;
    int64_t got = fstat(file, &status) != 0                            ? -1
                  : S_ISREG(status.st_mode) && status.st_size <= limit ? (int64_t)sizeof block
                                                                       : 0;
    for (int64_t at = 0; got == sizeof block && !content->failed; at += got) {
        got = disk_read_at(file, block, sizeof block, at);
        if (got >= 0) text_add_bytes(content, block, (size_t)got);
    }
    disk_close(file);
    return got >= 0;
}

bool disk_read_in(OpenFolder folder, const char *name, int64_t limit, Text *content) {
    size_t start = content->length;
    if (folder.descriptor < 0) return errno = -folder.descriptor, false;
    if (read_whole(folder, name, limit, content)) return true;
    text_cut(content, start);
    return errno == ESTALE && read_whole(folder, name, limit, content); // another host replaced it meanwhile
}

bool disk_remove_in(OpenFolder folder, const char *name, Error *error) {
    Path path = path_printf("%s/%s", folder.path, name);
    return unlinkat(folder.descriptor, name, 0) == 0 || errno == ENOENT ||
           disk_fail(error, "remove", path.text);
}

bool disk_set_aside(OpenFolder folder, const char *name, Path *kept, Error *error) {
    struct stat status;
    *kept = path_printf("%s.kept", name);
    for (int n = 2; fstatat(folder.descriptor, kept->text, &status, AT_SYMLINK_NOFOLLOW) == 0; n++)
        *kept = path_printf("%s.kept%d", name, n);
    Path path = path_printf("%s/%s", folder.path, name);
    return (errno == ENOENT && renameat(folder.descriptor, name, folder.descriptor, kept->text) == 0) ||
           disk_fail(error, "rename", path.text);
}

bool disk_list(const char *root, const char *prefix, Text *names, Error *error) {
    Path folder = path_printf("%s/%s", root, prefix);
    DIR *listing = opendir(folder.text);
    if (!listing) return disk_is_gone(errno) || disk_fail(error, "list", folder.text);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is our own
    for (const struct dirent *entry = NULL; errno = 0, entry = readdir(listing);)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            text_printf(names, "%s%s%c", prefix, entry->d_name, '\0');
    bool ok = !errno || disk_is_gone(errno) || disk_fail(error, "list", folder.text);
    (void)closedir(listing);
    return ok && (!names->failed || error_no_memory(error));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Path path_folder(const char *path) {
    return path_name(path) == path ? path_printf(".")
                                   : path_printf("%.*s", (int)(path_name(path) - path), path);
}

static bool links_unsupported(int cause) {
    return cause == EPERM || cause == ENOTSUP || cause == ENOSYS || cause == EMLINK || cause == EXDEV ||
           cause == EACCES;
}

bool disk_publish(const char *temporary, const char *path, Precedence precedence, Error *error) {
    bool is_there = precedence == KEEP_FIRST && (link(temporary, path) == 0 || errno == EEXIST);
    if (precedence == KEEP_FIRST && !is_there) {
        if (!links_unsupported(errno)) return disk_fail(error, "publish", path);
        is_there = disk_exists(path);
    }
    return (is_there ? disk_remove(temporary, error)
                     : rename(temporary, path) == 0 || disk_fail(error, "publish", path)) &&
           disk_sync_folder(path_folder(path).text, error);
}

bool disk_write_new(const char *path, const Text *content) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) return false;
    if (disk_write_at(file, text_get(content), content->length, 0) && fsync(file) == 0)
        return close(file) == 0;
    disk_close(file);
    return false;
}
