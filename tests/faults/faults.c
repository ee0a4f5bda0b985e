// Preloaded into gen, this makes chosen calls on the files of one folder go wrong.
//
//   FAULT_FOLDER   only paths that contain this text count
//   FAULT_CALL     write, fsync, link, rename, mkdir, unlink, fallocate, close, or any of these; or lstat
//   FAULT_FIRST    the first such call to go wrong, from 1; FAULT_LAST, the last (default: the same)
//   FAULT_ACTION   an errno value; or kill, freeze (SIGSTOP), hang, or short (write one byte in two)
//   FAULT_HOST     replaces the host name
//   FAULT_FREE     replaces the free bytes of every file system
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    const char *folder = getenv("FAULT_FOLDER");
    if (!folder || !strstr(path, folder) || !(is("FAULT_CALL", call) || is("FAULT_CALL", "any")))
        return false;
    long count = ++calls, first = number("FAULT_FIRST", 1);
    if (count < first || count > number("FAULT_LAST", first)) return false;
    if (count == first) (void)fprintf(stderr, "fault injected: %s %s\n", call, path);
    if (is("FAULT_ACTION", "kill")) (void)kill(getpid(), SIGKILL);
    if (is("FAULT_ACTION", "freeze")) return raise(SIGSTOP) != 0;
    while (is("FAULT_ACTION", "hang")) pause();
    errno = (int)number("FAULT_ACTION", EIO);
    return true;
}

static bool strikes_file(const char *call, int file) {
    char link[64], path[PATH_MAX] = {0};
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    int before = errno;
    bool known = readlink(link, path, sizeof path - 1) > 0;
    errno = before;
    return known && strikes(call, path);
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

int lstat(const char *path, struct stat *status) {
    if (is("FAULT_CALL", "lstat") && strikes("lstat", path)) return -1;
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
