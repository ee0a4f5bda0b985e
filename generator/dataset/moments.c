#include "generator/dataset/moments.h"

#include "generator/base/crc.h"

static Sums sums_add(Sums a, Sums b) {
    return (Sums){a.count + b.count, a.sum + b.sum, a.squares + b.squares};
}

void moments_add(const Layout *layout, Moments *total, const Moments *more) {
    for (int c = 0; c < layout->channel_count; c++)
        total[c] =
            (Moments){sums_add(total[c].values, more[c].values), sums_add(total[c].deltas, more[c].deltas)};
}

bool moments_add_shard(const Layout *layout, Shard shard, const Seal *seal, Moments *total, Error *error) {
    Path path = layout_shard_path(layout, shard);
    Moments moments[MAX_CHANNELS] = {0};
    size_t bytes = (size_t)layout->channel_count * sizeof *moments;
    int64_t got = disk_read_part(path.text, moments, bytes, seal->moments_at);
    if (got < 0) return disk_fail(error, "read", path.text);
    if (got != (int64_t)bytes || libdeflate_crc32(0, moments, bytes) != seal->moments_crc)
        return error_set(error, ERROR_RUN,
                         "%.1500s is corrupt; take it away with `gen verify --repair`, and run again",
                         path.text);
    moments_add(layout, total, moments);
    return true;
}
