#include "generator/input/image_list.h"

#include "generator/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The leading part of a path that exists as it is spelled. A config's own folder may well be "runs [2]".
static size_t existing_length(const char *path) {
    Text prefix = {0};
    text_add(&prefix, path);
    while (prefix.length > 0 && access(text_get(&prefix), F_OK) != 0) {
        const char *slash = strrchr(text_get(&prefix), '/');
        text_cut(&prefix, slash ? (size_t)(slash - prefix.bytes) : 0);
    }
    size_t length = prefix.length;
    text_free(&prefix);
    return length;
}

static void pattern_add(Text *pattern, const char *path, size_t literal) {
    for (size_t i = 0; i < literal; i++) {
        if (strchr("*?[\\", path[i])) text_add(pattern, "\\");
        text_add_bytes(pattern, path + i, 1);
    }
    text_add(pattern, path + literal);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// A folder that cannot be read must not just make the list shorter.
static int is_unreadable(const char *folder, int cause) {
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

bool image_list_find(glob_t *list, const char *path, Error *error) {
    struct stat status;
    int cause = stat(path, &status) == 0 ? 0 : errno;
    size_t literal = existing_length(path);
    if (cause && !strpbrk(path + literal, "*?["))
        return error_set(error, ERROR_USAGE, "%s: %s; check the path, which is relative to the config", path,
                         strerror(cause));
    bool folder = !cause && S_ISDIR(status.st_mode);
    Text pattern = {0};
    pattern_add(&pattern, path, literal);
    if (folder) text_add(&pattern, "/*.[pP][nN][gG]");
    int outcome = pattern.failed ? GLOB_NOSPACE : glob(pattern.bytes, GLOB_NOSORT, is_unreadable, list);
    text_free(&pattern);
    if (outcome == GLOB_NOSPACE) return error_no_memory(error);
    if (outcome == GLOB_ABORTED)
        return error_set(error, ERROR_USAGE, "%s: a folder cannot be read; check its permissions", path);
    if (outcome != 0)
        return error_set(error, ERROR_USAGE, "%s %s; check the path, which is relative to the config", path,
                         folder ? "holds no .png files" : "matches no files");
    qsort((void *)list->gl_pathv, list->gl_pathc, sizeof *list->gl_pathv, compare_paths);
    return true;
}
