// Preloaded into gen, this makes chosen calls on the files of one folder go wrong.
//
//   FAULT_FOLDER   only paths that contain this text count
//   FAULT_CALL     write, fsync, link, rename, mkdir, unlink, fallocate, close, or any of these;
//                  or open, openat, read, lstat, flock
//   FAULT_FIRST    the first such call to go wrong, from 1; FAULT_LAST, the last (default: the same)
//   FAULT_ACTION   an errno value; or kill, freeze (SIGSTOP), hang, or short (write one byte in two)
//   FAULT_HOST     replaces the host name
//   FAULT_FREE     replaces the free bytes of every file system
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's own are reserved words

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static bool is(const char *variable, const char *value) {
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

static long number(const char *variable, long otherwise) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static bool strikes(const char *call, const char *path) {
    static atomic_long calls;
    static atomic_bool has_woken;
    const char *folder = getenv("FAULT_FOLDER");
    if (!folder || !strstr(path, folder) || !(is("FAULT_CALL", call) || is("FAULT_CALL", "any")))
        return false;
    long count = ++calls, first = number("FAULT_FIRST", 1);
    // Another thread's later call must not overtake the one at which the process stops.
    while (count > first && is("FAULT_ACTION", "freeze") && !has_woken) (void)usleep(100);
    if (count < first || count > number("FAULT_LAST", first)) return false;
    if (count == first) (void)fprintf(stderr, "fault injected: %s %s\n", call, path);
    if (is("FAULT_ACTION", "kill")) (void)kill(getpid(), SIGKILL);
    if (is("FAULT_ACTION", "freeze")) {
        bool failed = raise(SIGSTOP) != 0;
        has_woken = true;
        return failed;
    }
    while (is("FAULT_ACTION", "hang")) pause();
    errno = (int)number("FAULT_ACTION", EIO);
    return true;
}

// For the calls that "any" leaves out.
static bool strikes_named(const char *call, const char *path) {
    return is("FAULT_CALL", call) && strikes(call, path);
}

static bool path_of(int file, char path[PATH_MAX]) {
    char link[64];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    int before = errno;
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    errno = before;
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool strikes_file(const char *call, int file) {
    char path[PATH_MAX];
    return path_of(file, path) && strikes(call, path);
}

static bool strikes_in(const char *call, int folder, const char *name) {
    char parent[PATH_MAX], path[2 * PATH_MAX];
    return path_of(folder, parent) && snprintf(path, sizeof path, "%s/%s", parent, name) > 0 &&
           strikes(call, path);
}

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return strikes_named("open", path) ? -1 : REAL(openat)(AT_FDCWD, path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int openat(int folder, const char *name, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return is("FAULT_CALL", "openat") && strikes_in("openat", folder, name)
               ? -1
               : REAL(openat)(folder, name, flags, mode);
}

ssize_t pread(int file, void *bytes, size_t length, off_t offset) {
    return is("FAULT_CALL", "read") && strikes_file("read", file) ? -1
                                                                  : REAL(pread)(file, bytes, length, offset);
}

int flock(int file, int operation) {
    return is("FAULT_CALL", "flock") && strikes_file("flock", file) ? -1 : REAL(flock)(file, operation);
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
    if (!strikes_file("write", file)) return REAL(pwrite)(file, bytes, length, offset);
    return is("FAULT_ACTION", "short") ? REAL(pwrite)(file, bytes, (length + 1) / 2, offset) : -1;
}

ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
    return pwrite(file, bytes, length, offset);
}

int fsync(int file) {
    return strikes_file("fsync", file) ? -1 : REAL(fsync)(file);
}

int fallocate(int file, int mode, off_t offset, off_t length) {
    return strikes_file("fallocate", file) ? -1 : REAL(fallocate)(file, mode, offset, length);
}

// As on NFS, which reports a failed write only now.
int close(int file) {
    bool fails = (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY && strikes_file("close", file);
    int cause = errno, result = REAL(close)(file);
    if (fails) errno = cause;
    return fails ? -1 : result;
}

int link(const char *from, const char *to) {
    return strikes("link", to) ? -1 : REAL(link)(from, to);
}

int rename(const char *from, const char *to) {
    return strikes("rename", to) ? -1 : REAL(rename)(from, to);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && strikes("mkdir", path) ? -1 : REAL(mkdir)(path, mode);
}

int unlink(const char *path) {
    return strikes("unlink", path) ? -1 : REAL(unlink)(path);
}

int unlinkat(int folder, const char *name, int flags) {
    return strikes_in("unlink", folder, name) ? -1 : REAL(unlinkat)(folder, name, flags);
}

int lstat(const char *path, struct stat *status) {
    if (strikes_named("lstat", path)) return -1;
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int gethostname(char *name, size_t capacity) {
    const char *host = getenv("FAULT_HOST");
    return host ? snprintf(name, capacity, "%s", host) < 0 : REAL(gethostname)(name, capacity);
}

int statvfs(const char *path, struct statvfs *system) {
    int result = REAL(statvfs)(path, system);
    long bytes = number("FAULT_FREE", -1);
    if (result == 0 && bytes >= 0) system->f_bavail = (unsigned long)bytes / system->f_frsize;
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
