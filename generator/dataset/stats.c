#include "generator/dataset/moments.h"

#include <math.h>

static double mean_of(Sums sums) {
    return sums.sum / sums.count;
}

// People divide by spreads, so a zero is written as 1. Below the threshold a variance is only rounding.
static double std_of(Sums sums) {
    double square = sums.squares / sums.count, variance = square - mean_of(sums) * mean_of(sums);
    return isinf(square) ? square : variance > 1e-12 * square ? sqrt(variance) : 1;
}

static double rms_of(Sums sums) {
    return sums.squares > 0 ? sqrt(sums.squares / sums.count) : 1;
}

// With a point and a signed exponent, or PyYAML takes it for a string.
static void add_number(Text *text, double number) {
    if (isfinite(number))
        text_printf(text, "%.9e", number);
    else
        text_add(text, isnan(number) ? ".nan" : number > 0 ? ".inf" : "-.inf");
}

static void add_statistic(const Layout *layout, const Moments *total, double (*statistic)(Sums),
                          bool of_deltas, Text *text) {
    for (int c = 0; c < layout->channel_count; c++) {
        const Channel *channel = &layout->channels[c];
        const Output *field = &layout->fields[channel->field];
        if (of_deltas && !field->time_varying) continue;
        bool vector = field->components > 1;
        if (channel->component == 0) text_printf(text, "  %s: %s", field->name, vector ? "[" : "");
        add_number(text, statistic(of_deltas ? total[c].deltas : total[c].values));
        text_add(text, channel->component + 1 < field->components ? ", " : vector ? "]\n" : "\n");
    }
}

void stats_render(const Layout *layout, const Moments *total, Text *text) {
    static const struct {
        const char *name;
        double (*compute)(Sums);
    } statistics[] = {{"mean", mean_of}, {"std", std_of}, {"rms", rms_of}};
    for (int of_deltas = 0; of_deltas < 2; of_deltas++)
        for (int s = 0; s < COUNT_OF(statistics); s++) {
            text_printf(text, "%s%s:\n", statistics[s].name, of_deltas ? "_delta" : "");
            add_statistic(layout, total, statistics[s].compute, of_deltas, text);
        }
}
