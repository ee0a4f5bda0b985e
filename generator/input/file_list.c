// The files that a path stands for.
#include "generator/input/array.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

// The length of the path's leading part that exists as it is spelt. That part is not treated as a pattern,
// since a folder may well be named "runs [2]".
static size_t literal_length(const char *path) {
    size_t length = strlen(path);
    while (length > 0 && access(path_printf("%.*s", (int)length, path).text, F_OK) != 0)
        while (--length > 0 && path[length] != '/') continue;
    return length;
}

// Makes glob fail on a folder that cannot be read, whose files would otherwise be left out silently.
static int is_unreadable(const char *folder, int cause) {
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

static int match(glob_t *list, const char *path, size_t literal, const char *ending) {
    SCOPED(text_free) Text pattern = {0};
    for (size_t i = 0; i < literal; i++)
        text_printf(&pattern, "%s%c", strchr("*?[\\", path[i]) ? "\\" : "", path[i]);
    text_printf(&pattern, "%s%s", path + literal, ending);
    return pattern.failed ? GLOB_NOSPACE : glob(pattern.bytes, GLOB_NOSORT | GLOB_MARK, is_unreadable, list);
}

// Runs of digits compare by their values, whatever zeros lead them: a2, a03, a10.
static int compare_names(const void *first, const void *second) {
    const char *a = *(char *const *)first, *b = *(char *const *)second, digits[] = "0123456789";
    while (*a || *b) {
        size_t length = 1;
        if (strspn(a, digits) && strspn(b, digits)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, digits);
            if (length != strspn(b, digits)) return length < strspn(b, digits) ? -1 : 1;
        }
        int order = strncmp(a, b, length);
        if (order) return order;
        a += length;
        b += length;
    }
    return strcmp(*(char *const *)first, *(char *const *)second);
}

static uint64_t sum_of_numbers(char *name) {
    uint64_t sum = 0;
    while ((name = strpbrk(name, "0123456789"))) sum += strtoull(name, &name, 10);
    return sum;
}

uint64_t file_list_step(const glob_t *list, size_t file) {
    return sum_of_numbers(list->gl_pathv[file]) - sum_of_numbers(list->gl_pathv[file - 1]);
}

static void drop_matches(glob_t *list, const char *pattern) {
    size_t kept = 0;
    for (size_t i = 0; i < list->gl_pathc; i++)
        if (fnmatch(pattern, list->gl_pathv[i], FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            free(list->gl_pathv[i]);
        else
            list->gl_pathv[kept++] = list->gl_pathv[i];
    list->gl_pathc = kept;
}

static const char *ending_of(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : "";
}

// Leaves out a folder's subfolders and notes. Text counts as notes unless most of the files are text.
static bool keep_one_kind(glob_t *list, const char *folder, Error *error) {
    const char text[] = "*.@(txt|csv|tsv)";
    drop_matches(list, "*@(/|/@(README|LICENSE)*([!/])|.@(md|json|yaml|yml|xml|pdf|log|py|ipynb|db|ini))");
    size_t texts = 0;
    for (size_t i = 0; i < list->gl_pathc; i++)
        texts += fnmatch(text, list->gl_pathv[i], FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    if (2 * texts <= list->gl_pathc) drop_matches(list, text);
    for (size_t i = 1; i < list->gl_pathc; i++)
        if (strcasecmp(ending_of(list->gl_pathv[i]), ending_of(list->gl_pathv[0])) != 0)
            return error_set(error, ERROR_USAGE,
                             "%s holds files of several kinds, such as %s and %s; end the path with a "
                             "pattern for one kind, such as /*%s",
                             folder, path_name(list->gl_pathv[0]), path_name(list->gl_pathv[i]),
                             ending_of(list->gl_pathv[0]));
    return true;
}

bool file_list_find(glob_t *list, const char *path, Error *error) {
    struct stat status;
    int cause = stat(path, &status) == 0 ? 0 : errno;
    size_t literal = literal_length(path);
    if (cause && !strpbrk(path + literal, "*?["))
        return error_set(error, ERROR_USAGE, "%s: %s; check the path, which is relative to the config", path,
                         strerror(cause));
    bool is_folder = !cause && S_ISDIR(status.st_mode);
    int outcome = match(list, path, literal, is_folder ? "/*" : "");
    if (outcome == GLOB_NOSPACE) return error_no_memory(error);
    if (outcome == GLOB_ABORTED)
        return error_set(error, ERROR_USAGE, "%s: a folder cannot be read; check its permissions", path);
    if (outcome == 0) qsort((void *)list->gl_pathv, list->gl_pathc, sizeof *list->gl_pathv, compare_names);
    if (is_folder && !keep_one_kind(list, path, error)) return false;
    return list->gl_pathc > 0 ||
           error_set(error, ERROR_USAGE, "%s %s; check the path, which is relative to the config", path,
                     is_folder ? "holds no arrays and no images" : "matches no files");
}
