#include "generator/dataset/space.h"

#include "generator/dataset/backlog.h"
#include "generator/dataset/size.h"

#include <string.h>
#include <sys/statvfs.h>

// The free space at the nearest folder on the path that exists; negative if the file system does not tell.
static double free_bytes(const char *directory) {
    Path path = path_printf("%s%s/data", directory[0] == '/' ? "" : "./", directory);
    struct statvfs system;
    while (statvfs(path.text[0] ? path.text : "/", &system) != 0) {
        char *slash = strrchr(path.text, '/');
        if (!slash) return -1;
        *slash = '\0';
    }
    return system.f_blocks ? (double)system.f_bavail * (double)system.f_frsize : -1;
}

bool space_require(const Ensemble *ensemble, double bytes, Listener listener, Error *error) {
    const double best_packing = 1032; // deflate's limit
    double available = free_bytes(ensemble->directory);
    if (available < 0 || bytes <= available) return true;
    if (ensemble->compression != COMPRESSION_NONE && bytes / best_packing <= available) {
        listener_tell(listener, NOTICE_WARNING,
                      "%s may run out of space: %s to write before compression, and %s free",
                      ensemble->directory, label_bytes(bytes).text, label_bytes(available).text);
        return true;
    }
    return error_set(
        error, ERROR_RUN,
        "not enough disk space in %.1500s: %s to write, and %s free; free some, use another --output, or "
        "store less (samples, output.shape, output.dtype)",
        ensemble->directory, label_bytes(bytes).text, label_bytes(available).text);
}

bool space_check(const Ensemble *ensemble, Listener listener, Error *error) {
    Layout layout = layout_make(ensemble, ensemble->directory);
    if (!disk_exists(layout_file(&layout, "data").text))
        return space_require(ensemble, size_of_dataset(ensemble), listener, error);
    Backlog backlog = {.layout = &layout, .share = {0, 1}, .listener = listener};
    bool ok = backlog_start(&backlog, 0, error) && backlog_survey(&backlog, error) &&
              space_require(ensemble, backlog_bytes(&backlog), listener, error);
    backlog_free(&backlog);
    return ok;
}
