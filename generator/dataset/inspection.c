#include "generator/dataset/inspection.h"

#include "generator/base/parallel.h"
#include "generator/dataset/moments.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLES_NAMED = 5 };

static bool is_finite(const Layout *layout, const StoredSample *sample) {
    Moments moments[MAX_CHANNELS];
    moments_measure(layout, sample->fields, moments);
    for (int c = 0; c < layout->channel_count; c++)
        if (!isfinite(moments[c].values.sum)) return false;
    return true;
}

bool inspection_read_samples(const Layout *layout, ShardReader *reader, Shard shard, uint32_t *checksums,
                             void (*on_sample)(void), Text *trouble, Error *error) {
    int64_t bad = 0;
    for (int64_t row = 0; row < shard.count; row++) {
        StoredSample sample;
        if (on_sample) on_sample();
        if (!shard_reader_sample(reader, row, &sample, error)) return false;
        if (checksums) checksums[row] = sample.checksum;
        bool finite = is_finite(layout, &sample);
        if ((finite && sample.matches) || ++bad > SAMPLES_NAMED) continue;
        text_printf(trouble, "%s%s sample %" PRId64 " %s%s%s", bad > 1 ? "; " : "", split_names[shard.split],
                    shard.first + row, sample.matches ? "" : "fails its checksum",
                    !finite && !sample.matches ? " and " : "", finite ? "" : "is not finite");
    }
    if (bad > SAMPLES_NAMED) text_printf(trouble, "; and %" PRId64 " more", bad - SAMPLES_NAMED);
    return true;
}

static int64_t first_number(const Layout *layout, Shard shard) {
    int64_t number = shard.first;
    for (Split split = 0; split < shard.split; split++) number += layout->samples[split];
    return number;
}

SamplePlace inspection_place(const Inspection *inspection, int64_t number) {
    const Layout *layout = inspection->layout;
    Split split = SPLIT_TRAIN;
    while (split + 1 < SPLIT_COUNT && number >= layout->samples[split]) number -= layout->samples[split++];
    int64_t position = layout_position(layout, split, number / layout->samples_per_shard);
    return (SamplePlace){position, layout_shard(layout, position), number % layout->samples_per_shard};
}

bool inspection_is_sound(const Inspection *inspection, int64_t position) {
    return inspection->findings[position].trouble.length == 0;
}

typedef struct {
    Inspection *inspection;
    Stage *stage;
    ShardReader *readers[MAX_MEMBERS];
} Team;

static bool inspect_shard(void *context, int64_t position, int member, Error *error) {
    Team *team = context;
    const Layout *layout = team->inspection->layout;
    Shard shard = layout_shard(layout, position);
    Finding *finding = &team->inspection->findings[position];
    Seal seal;
    team->inspection->stamps[position] = disk_stamp(layout_shard_path(layout, shard).text);
    if (!seal_verify(layout, shard, &seal, &finding->state, error)) {
        finding->state = SHARD_WHOLE; // for all that is known, so a repair leaves it alone
        text_printf(&finding->trouble, "unreadable: %s", error->message);
    } else if (finding->state != SHARD_WHOLE) {
        seal_describe(layout, shard, &seal, finding->state, &finding->trouble);
    } else if (!layout->field_count) {
        return error_set(
            error, ERROR_RUN,
            "%.1500s changed while it was being checked; run `gen verify` again once nothing writes there",
            layout->directory);
    } else {
        if (!team->readers[member]) team->readers[member] = shard_reader_create(layout, error);
        ShardReader *reader = team->readers[member];
        Text samples = {0};
        if (!reader || !shard_reader_open(reader, shard, error) ||
            !inspection_read_samples(layout, reader, shard,
                                     team->inspection->checksums + first_number(layout, shard), NULL,
                                     &samples, error)) {
            text_free(&samples);
            return false;
        }
        if (samples.length) *finding = (Finding){SHARD_CORRUPT, .names_samples = true};
        if (samples.length) text_printf(&finding->trouble, "corrupt: %s", text_get(&samples));
        if (!samples.length) team->inspection->seals[position] = seal;
        text_free(&samples);
    }
    stage_advance(team->stage, shard.count);
    return !finding->trouble.failed || error_no_memory(error);
}

bool inspection_run(Inspection *inspection, const Layout *layout, int threads, Stage *stage, Error *error) {
    const double memory_for_samples = 2e9;
    size_t shards = (size_t)layout->shard_count + 1, samples = (size_t)layout_total_samples(layout) + 1;
    *inspection = (Inspection){layout, calloc(shards, sizeof(Finding)), calloc(shards, sizeof(uint64_t)),
                               calloc(shards, sizeof(Seal)), .checksums = calloc(samples, sizeof(uint32_t))};
    if (!inspection->findings || !inspection->stamps || !inspection->seals || !inspection->checksums)
        return error_no_memory(error);
    threads = (int)fmin(threads, memory_for_samples / fmax(layout_sample_bytes(layout), 1));
    stage_begin(stage, "reading the shards", layout_total_samples(layout));
    Team team = {inspection, stage};
    bool ok = parallel_for(layout->shard_count, threads, inspect_shard, &team, error);
    for (int member = 0; member < MAX_MEMBERS; member++) shard_reader_destroy(team.readers[member]);
    for (int64_t position = 0; position < layout->shard_count; position++)
        inspection->sound_shards += inspection_is_sound(inspection, position);
    return ok;
}

void inspection_free(Inspection *inspection) {
    for (int64_t position = 0; inspection->findings && position < inspection->layout->shard_count; position++)
        text_free(&inspection->findings[position].trouble);
    free(inspection->findings);
    free(inspection->stamps);
    free(inspection->seals);
    free(inspection->checksums);
}
