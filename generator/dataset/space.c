// How large shards will be before they are made, and whether the disk has room for them.
#include "generator/dataset/backlog.h"
#include "generator/ensemble/survey/survey.h"

#include <math.h>
#include <sys/statvfs.h>

// Sizes in the file, roughly: HDF5's own structures, and a sample's small records.
enum { SKELETON_BYTES = 26000, RECORD_BYTES = 130 };

double space_needed(const Dataset *dataset, int64_t shards, int64_t samples) {
    const Ensemble *ensemble = dataset->ensemble;
    double sample = dataset->sample_bytes + RECORD_BYTES + parameter_bytes(ensemble);
    return (double)shards * (SKELETON_BYTES + (double)strlen(ensemble->shard_config_json)) +
           (double)samples * sample;
}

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

// Shards that have a temporary file are not counted: its space is already taken, or is freed when it is
// removed.
bool space_require(const Backlog *backlog, double freed, Error *error) {
    const double best_packing = 1032; // deflate's limit
    const Dataset *dataset = backlog->folder->dataset;
    if (backlog->shards_left <= backlog->temporaries) return true;
    double part = 1 - (double)backlog->temporaries / (double)backlog->shards_left;
    double bytes = part * space_needed(dataset, backlog->shards_left, backlog->samples_left) - freed;
    double available = free_bytes(dataset->directory);
    if (available < 0 || bytes <= available) return true;
    if (!dataset->is_compressed || bytes / best_packing > available)
        return error_set(error, ERROR_RUN,
                         "not enough disk space in %.1500s: %s to write, and %s free; free some, use another "
                         "--output, or store less (samples, output.shape, output.dtype)",
                         dataset->directory, label_bytes(bytes).text, label_bytes(available).text);
    listener_tell(backlog->folder->listener, NOTICE_WARNING,
                  "%s may run out of space: %s to write before compression, and %s free", dataset->directory,
                  label_bytes(bytes).text, label_bytes(available).text);
    return true;
}

void space_warn(const Dataset *dataset, Listener listener) {
    Folder folder = {dataset, listener};
    SCOPED(backlog_free) Backlog backlog = {&folder, {0, 1}};
    Error error;
    if (!backlog_start(&backlog, &error) || !backlog_refresh(&backlog, &error) ||
        !space_require(&backlog, 0, &error))
        listener_tell(listener, NOTICE_WARNING, "%s", error.message);
}
