#include "generator/pictures/save.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Returns 0 or an errno.
static int make_parents(const char *path) {
    char *folder = strdup(path);
    if (!folder) return ENOMEM;
    int cause = 0;
    for (char *slash = strchr(folder, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (*folder && access(folder, F_OK) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            cause = errno;
        *slash = '/';
    }
    free(folder);
    return cause;
}

static int write_file(const char *path, const Text *bytes) {
    FILE *file = fopen(path, "wbe");
    if (!file) return errno;
    int cause = fwrite(text_get(bytes), 1, bytes->length, file) == bytes->length ? 0 : errno;
    if (fclose(file) != 0 && !cause) cause = errno;
    struct stat status; // the path may be a pipe or a device
    if (cause && lstat(path, &status) == 0 && S_ISREG(status.st_mode)) (void)unlink(path);
    return cause;
}

bool save_file(const char *path, const Text *bytes, Error *error) {
    if (bytes->failed) return error_no_memory(error);
    int cause = write_file(path, bytes);
    if (cause == ENOENT && (cause = make_parents(path)) == 0) cause = write_file(path, bytes);
    return !cause || error_set(error, ERROR_RUN, "cannot write %s: %s; make room, or choose another place",
                               path, strerror(cause));
}
