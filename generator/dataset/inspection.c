#include "generator/dataset/inspection.h"

#include "generator/base/parallel.h"
#include "generator/dataset/dataset.h"
#include "generator/dataset/description.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES_NAMED = 5, PATIENCE_SECONDS = 20 };

// A value is not finite if its exponent is all ones, so that adding 1 to it carries into the sign. This tries
// all the values in 64 bits at once.
static bool are_finite(NumberType dtype, const char *values, size_t bytes) {
    uint64_t exponents = dtype == FLOAT64   ? 0x7ff0000000000000
                         : dtype == FLOAT32 ? 0x7f8000007f800000
                                            : 0x7c007c007c007c00;
    uint64_t ones = exponents & ~(exponents << 1), signs = exponents + ones, word = 0;
    size_t whole = bytes - bytes % sizeof word;
    memcpy(&word, values + whole, bytes - whole);
    uint64_t sums = (word & exponents) + ones;
    for (size_t at = 0; at < whole; at += sizeof word) {
        memcpy(&word, values + at, sizeof word);
        sums |= (word & exponents) + ones;
    }
    return !(sums & signs);
}

// Counts the sample in *bad, and names it in the text, if it fails its checksum or is not finite.
static void judge_sample(const Layout *layout, Split split, int64_t index, const StoredSample *sample,
                         int64_t *bad, Text *trouble) {
    bool finite = true;
    for (int f = 0; f < layout->field_count; f++)
        finite = finite && are_finite(layout->dtype, sample->fields[f], layout->fields[f].bytes);
    if (finite && sample->matches) return;
    if (++*bad <= SAMPLES_NAMED)
        text_printf(trouble, "%s%s sample %" PRId64 " %s", *bad > 1 ? "; " : "", split_names[split], index,
                    sample->matches ? "is not finite" : "fails its checksum");
    if (*bad == SAMPLES_NAMED + 1) text_add(trouble, "; and more");
}

// For a shard that matches its seal, so that a bad sample is as gen wrote it.
static bool read_samples(Inspection *inspection, Shard shard, Finding *finding, Error *error) {
    Dataset *dataset = dataset_open(inspection->layout, error);
    SampleKey *keys = inspection->keys + atomic_fetch_add(&inspection->key_count, shard.count);
    Text samples = {0};
    int64_t bad = 0;
    bool ok = dataset != NULL;
    for (int64_t index = shard.first; ok && index < shard.first + shard.count; index++) {
        StoredSample sample;
        ok = dataset_read(dataset, shard.split, index, &sample, error);
        if (ok) judge_sample(inspection->layout, shard.split, index, &sample, &bad, &samples);
        *keys++ = (SampleKey){sample.checksum, shard.split, index};
    }
    if (bad) text_printf(&finding->trouble, "corrupt: %s", text_get(&samples));
    text_free(&samples);
    dataset_close(dataset);
    return ok;
}

typedef struct {
    Inspection *inspection;
    Stage *stage;
} Work;

static bool inspect_shard(void *context, int64_t position, int member, Error *error) {
    const Work *work = context;
    const Layout *layout = work->inspection->layout;
    Shard shard = layout_shard(layout, position);
    Finding *finding = &work->inspection->findings[position];
    ShardStatus status;
    (void)member;
    finding->stamp = disk_stamp(layout_shard_path(layout, shard).text);
    if (!shard_inspect(layout, shard, READ_EVERY_BYTE, &status, error)) {
        status.state = SHARD_EDITED; // so that --repair leaves it
        text_printf(&finding->trouble, "unreadable: %s", error->message);
    } else if (status.state != SHARD_WHOLE) {
        text_add(&finding->trouble, shard_describe(layout, shard, &status).text);
    } else if (!layout->field_count) {
        return error_set(error, ERROR_RUN,
                         "%.1500s changed while it was being checked; run `gen verify` again",
                         layout->directory);
    } else if (!read_samples(work->inspection, shard, finding, error)) {
        return false;
    }
    finding->state = status.state;
    if (!finding->trouble.length) work->inspection->seals[position] = status.seal;
    stage_advance(work->stage, shard.count);
    return !finding->trouble.failed || error_no_memory(error);
}

static void name_bad_samples(Layout layout, Shard shard, Text *trouble) {
    Error error;
    int64_t bad = 0;
    alarm(PATIENCE_SECONDS);
    // The layout has no arrays yet if no shard is sound.
    if (!layout.field_count && !description_read(&layout, shard, &(Description){0}, &error)) return;
    Dataset *dataset = dataset_open(&layout, &error);
    StoredSample sample;
    for (int64_t index = shard.first; dataset && index < shard.first + shard.count; index++) {
        alarm(PATIENCE_SECONDS);
        if (!dataset_read(dataset, shard.split, index, &sample, &error)) break;
        judge_sample(&layout, shard.split, index, &sample, &bad, trouble);
    }
    dataset_close(dataset);
}

// Says which samples are affected in a shard that does not match its seal. HDF5 may crash or hang on such a
// file, so a child process reads it, and is killed by its alarm if it gets stuck.
static void diagnose(const Layout *layout, Shard shard, Finding *finding) {
    int ends[2];
    if (pipe(ends) != 0) return;
    pid_t child = fork();
    if (child == 0) {
        Text names = {0};
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        disk_close(STDERR_FILENO);
        name_bad_samples(*layout, shard, &names);
        _exit(write(ends[1], text_get(&names), names.length) < 0);
    }
    disk_close(ends[1]);
    char words[1024];
    ssize_t length = read(ends[0], words, sizeof words);
    disk_close(ends[0]);
    if (child > 0) (void)waitpid(child, NULL, 0);
    if (length > 0) text_printf(&finding->trouble, "; %.*s", (int)length, words);
}

bool inspection_run(Inspection *inspection, const Layout *layout, int threads, Stage *stage, Error *error) {
    const double memory_for_samples = 2e9;
    size_t shards = (size_t)layout->shard_count, samples = (size_t)samples_total(layout->samples);
    *inspection = (Inspection){layout, calloc(shards, sizeof(Finding)), calloc(shards, sizeof(Seal)),
                               .keys = calloc(samples, sizeof(SampleKey))};
    if (!inspection->findings || !inspection->seals || !inspection->keys) return error_no_memory(error);
    threads = (int)fmin(threads, memory_for_samples / fmax(layout_sample_bytes(layout), 1));
    stage_begin(stage, "reading the shards", (int64_t)samples);
    if (!parallel_for(layout->shard_count, threads, inspect_shard, &(Work){inspection, stage}, error))
        return false;
    for (int64_t position = 0; position < layout->shard_count; position++) {
        Finding *finding = &inspection->findings[position];
        inspection->sound_shards += !finding->trouble.length;
        if (finding->state == SHARD_CHANGED) diagnose(layout, layout_shard(layout, position), finding);
    }
    return true;
}

void inspection_free(Inspection *inspection) {
    for (int64_t position = 0; inspection->findings && position < inspection->layout->shard_count; position++)
        text_free(&inspection->findings[position].trouble);
    free(inspection->findings);
    free(inspection->seals);
    free(inspection->keys);
}
