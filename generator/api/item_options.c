// From the options frames, stride, window, inverse, channels and scales to items, for a stream and for
// Python's Dataset.
#include "generator/api/api.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool choose_pair(const int64_t frames[2], Items *items, Error *error) {
    int count = items->sample_frames;
    for (int a = ITEM_X; a <= ITEM_Y; a++) {
        if (frames[a] < -count || frames[a] >= count)
            return error_set(error, ERROR_USAGE,
                             "frames is (%" PRId64 ", %" PRId64
                             "), and must be two of the %d frames, such as (0, -1)",
                             frames[0], frames[1], count);
        items->arrays[a].first_frame = (int)((frames[a] + count) % count);
    }
    return true;
}

static bool choose_runs(const wavegen_options *options, Items *items, Error *error) {
    bool is_window = options->window[0] || options->window[1];
    int64_t stride = options->stride ? options->stride : 1;
    int64_t before = is_window ? options->window[0] : 1, after = is_window ? options->window[1] : 1;
    if (stride < 1 || before < 1 || after < 1)
        return error_set(error, ERROR_USAGE,
                         "stride and both sizes of window, such as (4, 1), must be at least 1");
    double span = ((double)before + (double)after - 1) * (double)stride + 1;
    if (span > items->sample_frames)
        return error_set(error, ERROR_USAGE,
                         "an item would span %.0f frames, and samples have %d; raise time.frames", span,
                         items->sample_frames);
    items->per_sample = items->sample_frames - (int)span + 1;
    items->stride = (int)stride;
    items->arrays[ITEM_X].has_frame_axis = items->arrays[ITEM_Y].has_frame_axis = is_window;
    items->arrays[ITEM_X].frames = (int)before;
    items->arrays[ITEM_Y].frames = (int)after;
    items->arrays[ITEM_Y].first_frame = (int)(before * stride);
    return true;
}

static bool choose_frames(const wavegen_options *options, Items *items, Error *error) {
    bool has_runs = options->stride || options->window[0] || options->window[1];
    if ((options->frames || has_runs) && items->sample_frames < 2)
        return error_set(error, ERROR_USAGE,
                         "these samples have no frames to pair; leave out frames, stride and window");
    if (options->frames && has_runs)
        return error_set(error, ERROR_USAGE, "frames picks one pair; leave it out with stride or window");
    if (options->frames) return choose_pair(options->frames, items, error);
    return !has_runs || choose_runs(options, items, error);
}

// A field's name stands for all its components.
static bool is_named(const Items *items, const Channel *channel, const char *name) {
    return strcmp(name, channel->name) == 0 || strcmp(name, items->outputs[channel->field].name) == 0;
}

static bool holds(const Items *items, const ItemArray *arrays, int count, const char *name) {
    for (int a = 0; a < count; a++)
        for (int c = 0; c < arrays[a].channel_count; c++)
            if (is_named(items, &arrays[a].channels[c], name)) return true;
    return false;
}

// Refuses an empty list, and a name that none of the `count` arrays has.
static bool check_names(const Items *items, const char *option, const char *const *names,
                        const ItemArray *arrays, int count, Error *error) {
    if (!names) return true;
    SCOPED(text_free) Text choices = {0};
    for (int a = 0; a < count; a++)
        for (int c = 0; c < arrays[a].channel_count; c++)
            if (!holds(items, arrays, a, arrays[a].channels[c].name))
                text_printf(&choices, "%s%s", choices.length ? ", " : "", arrays[a].channels[c].name);
    if (!*names)
        return error_set(error, ERROR_USAGE, "%s is empty; choose from %s", option, text_get(&choices));
    while (*names && holds(items, arrays, count, *names)) names++;
    return !*names || error_set(error, ERROR_USAGE, "%s cannot hold \"%s\"; choose from %s", option, *names,
                                text_get(&choices));
}

// Keeps the named channels. If the array has none of them, it stays whole and the result is false.
static bool keep_channels(const Items *items, const char *const *names, ItemArray *array) {
    ItemArray kept = *array;
    kept.channel_count = 0;
    for (; names && *names; names++)
        for (int c = 0; c < array->channel_count; c++)
            if (is_named(items, &array->channels[c], *names) &&
                !holds(items, &kept, 1, array->channels[c].name))
                kept.channels[kept.channel_count++] = array->channels[c];
    if (kept.channel_count) *array = kept;
    return kept.channel_count > 0;
}

static bool choose_channels(const wavegen_options *options, Items *items, Error *error) {
    ItemArray *x = &items->arrays[ITEM_X], *y = &items->arrays[ITEM_Y];
    if (!check_names(items, "channels", options->channels, x, MAX_ITEM_ARRAYS, error) ||
        !check_names(items, "target_channels", options->target_channels, y, 1, error))
        return false;
    keep_channels(items, options->channels, x);
    keep_channels(items, options->target_channels ? options->target_channels : options->channels, y);
    ItemArray *record = &items->arrays[ITEM_RECORD];
    if (options->channels && !keep_channels(items, options->channels, record)) record->channel_count = 0;
    return true;
}

static bool scale_channel(const wavegen_scale *scale, NumberType dtype, ItemArray *array, int c,
                          Error *error) {
    const char *name = array->channels[c].name;
    while (scale->channel && strcmp(scale->channel, name) != 0) scale++;
    if (!scale->channel) return error_set(error, ERROR_USAGE, "scales lacks the channel %s; add it", name);
    array->mean[c] = dtype == FLOAT64 ? scale->mean : (float)scale->mean;
    array->std[c] = dtype == FLOAT64 ? scale->std : (float)scale->std;
    return (isfinite(array->mean[c]) && isfinite(array->std[c]) && array->std[c] > 0) ||
           error_set(error, ERROR_USAGE,
                     "%s has mean %g and std %g; in %s both must be finite, and std above 0", name,
                     scale->mean, scale->std, number_type_names[dtype]);
}

// Receivers see less than a frame or a spectrum on the grid does, so an inverse problem starts from them.
static void invert(Items *items) {
    ItemArray *arrays = items->arrays, given = arrays[ITEM_X];
    arrays[ITEM_X] = arrays[arrays[ITEM_RECORD].channel_count ? ITEM_RECORD : ITEM_Y];
    arrays[ITEM_Y] = given;
    arrays[ITEM_RECORD].channel_count = 0;
    // A drawn end_time, which is the last channel, says when the later frame was taken. So it stays in x.
    ItemArray *x = &arrays[ITEM_X], *y = &arrays[ITEM_Y];
    if (is_named(items, &y->channels[y->channel_count - 1], "end_time"))
        x->channels[x->channel_count++] = y->channels[--y->channel_count];
}

bool options_items(const wavegen_options *options, Items *items, Error *error) {
    if (!choose_frames(options, items, error)) return false;
    if (options->inverse) invert(items);
    if (!choose_channels(options, items, error)) return false;
    items->scaled = options->scales != NULL;
    for (int a = 0; options->scales && a < MAX_ITEM_ARRAYS; a++)
        for (int c = 0; c < items->arrays[a].channel_count; c++)
            if (!scale_channel(options->scales, items_dtype(items), &items->arrays[a], c, error))
                return false;
    return true;
}
