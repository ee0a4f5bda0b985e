#include "generator/dataset/stats.h"

#include <libdeflate.h>
#include <math.h>

static Sums sums_add(Sums a, Sums b) {
    return (Sums){a.count + b.count, a.sum + b.sum, a.squares + b.squares};
}

void moments_add(const Layout *layout, Moments *total, const Moments *more) {
    for (int c = 0; c < layout->channel_count; c++)
        total[c] =
            (Moments){sums_add(total[c].values, more[c].values), sums_add(total[c].deltas, more[c].deltas)};
}

static bool add_shard(const Layout *layout, Shard shard, const Seal *seal, Moments *total, Error *error) {
    Path path = layout_shard_path(layout, shard);
    Moments moments[MAX_CHANNELS] = {0};
    size_t bytes = (size_t)layout->channel_count * sizeof *moments;
    int64_t got = disk_read_part(path.text, moments, bytes, seal->moments_at);
    if (got < 0) return disk_fail(error, "read", path.text);
    moments_add(layout, total, moments);
    return (got == (int64_t)bytes && libdeflate_crc32(0, moments, bytes) == seal->moments_crc) ||
           error_set(error, ERROR_RUN,
                     "%.1500s is corrupt; take it away with `gen verify --repair`, and run again", path.text);
}

typedef enum { MEAN, STD, RMS } Statistic;

// People divide by spreads, so a zero is written as 1. Below the threshold a variance is only rounding.
static double statistic_of(Statistic statistic, Sums sums) {
    double mean = sums.sum / sums.count, square = sums.squares / sums.count, variance = square - mean * mean;
    if (statistic == MEAN) return mean;
    if (statistic == RMS) return sums.squares > 0 ? sqrt(square) : 1;
    return isinf(square) ? square : variance > 1e-12 * square ? sqrt(variance) : 1;
}

// A number has a point and a signed exponent, since PyYAML would otherwise take it for a string.
static void add_channel(Text *text, const Output *output, int component, double number) {
    bool is_vector = output->components > 1;
    if (component == 0) text_printf(text, "  %s: %s", output->name, is_vector ? "[" : "");
    if (isfinite(number))
        text_printf(text, "%.9e", number);
    else
        text_add(text, isnan(number) ? ".nan" : number > 0 ? ".inf" : "-.inf");
    text_add(text, component + 1 < output->components ? ", " : is_vector ? "]\n" : "\n");
}

bool stats_render(const Layout *layout, const Seal *seals, Text *text, Error *error) {
    static const char *const names[] = {[MEAN] = "mean", [STD] = "std", [RMS] = "rms"};
    Moments total[MAX_CHANNELS] = {0};
    for (int64_t position = 0; position < layout->starts[SPLIT_TRAIN + 1]; position++)
        if (!add_shard(layout, layout_shard(layout, position), &seals[position], total, error)) return false;
    for (int of_deltas = 0; of_deltas < 2; of_deltas++)
        for (Statistic statistic = MEAN; statistic <= RMS; statistic++) {
            text_printf(text, "%s%s:\n", names[statistic], of_deltas ? "_delta" : "");
            for (int c = 0; c < layout->channel_count; c++) {
                const Output *output = &layout->fields[layout->channels[c].field];
                if (!of_deltas || output->time_varying)
                    add_channel(text, output, layout->channels[c].component,
                                statistic_of(statistic, of_deltas ? total[c].deltas : total[c].values));
            }
        }
    return !text->failed || error_no_memory(error);
}
