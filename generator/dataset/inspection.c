#include "generator/dataset/inspection.h"

#include "generator/dataset/dataset.h"
#include "generator/run/executor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES_NAMED = 5, PAIRS_COUNTED = 1000, PATIENCE_SECONDS = 20 };

// A value is not finite if its exponent is all ones, so that adding 1 to it carries into the sign. This tries
// all the values in 64 bits at once.
static bool are_finite(NumberType dtype, const char *values, size_t bytes) {
    static const uint64_t masks[] = {
        [FLOAT16] = 0x7c007c007c007c00, [FLOAT32] = 0x7f8000007f800000, [FLOAT64] = 0x7ff0000000000000};
    uint64_t exponents = masks[dtype], ones = exponents & ~(exponents << 1), signs = exponents + ones,
             word = 0;
    size_t whole = bytes - bytes % sizeof word;
    memcpy(&word, values + whole, bytes - whole);
    uint64_t sums = (word & exponents) + ones;
    for (size_t at = 0; at < whole; at += sizeof word) {
        memcpy(&word, values + at, sizeof word);
        sums |= (word & exponents) + ones;
    }
    return !(sums & signs);
}

// Names the samples that fail their checksum or are not finite. `keys` is NULL in the child process of
// diagnose(), which sets an alarm before each sample instead.
static bool read_samples(const Layout *layout, Shard shard, SampleKey *keys, Text *names, Error *error) {
    SCOPED(dataset_close) Dataset dataset = {layout};
    for (int64_t index = shard.first, bad = 0; index < shard.first + shard.count; index++) {
        if (!keys) alarm(PATIENCE_SECONDS);
        if (!dataset_read(&dataset, shard.split, index, error)) return false;
        if (keys) *keys++ = (SampleKey){dataset.checksum, shard.split, index};
        bool is_sound = dataset.matches;
        for (int f = 0; is_sound && f < layout->field_count; f++)
            is_sound = are_finite(layout->dtype, dataset.fields[f], layout->fields[f].bytes);
        if (is_sound) continue;
        if (++bad <= SAMPLES_NAMED)
            text_printf(names, "%s%s sample %" PRId64 " %s", bad > 1 ? "; " : "", split_names[shard.split],
                        index, dataset.matches ? "is not finite" : "fails its checksum");
        if (bad == SAMPLES_NAMED + 1) text_add(names, "; and more");
    }
    return true;
}

static bool inspect_shard(void *context, Worker *worker, int64_t position, int count, Error *error) {
    (void)worker, (void)count;
    Inspection *inspection = context;
    const Layout *layout = &inspection->catalog->layout;
    Shard shard = layout_shard(layout, position);
    Finding *finding = &inspection->findings[position];
    SCOPED(text_free) Text names = {0};
    ShardStatus status;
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
    } else if (!read_samples(layout, shard,
                             inspection->keys + atomic_fetch_add(&inspection->key_count, shard.count), &names,
                             error)) {
        return false;
    }
    if (names.length) text_printf(&finding->trouble, "corrupt: %s", text_get(&names));
    finding->state = status.state;
    if (!finding->trouble.length) inspection->seals[position] = status.seal;
    stage_advance(inspection->stage, shard.count);
    return (!names.failed && !finding->trouble.failed) || error_no_memory(error);
}

// Says which samples are affected in a shard that does not match its seal. HDF5 may crash or hang on such a
// file, so a child process reads it, and is killed by its alarm if it gets stuck.
static void diagnose(Catalog *catalog, Shard shard, Finding *finding) {
    int ends[2];
    if (pipe(ends) != 0) return;
    pid_t child = fork();
    if (child == 0) {
        Text names = {0};
        Error ignored;
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        disk_close(STDERR_FILENO);
        alarm(PATIENCE_SECONDS);
        // The layout has no arrays yet if no shard is sound.
        if (catalog->layout.field_count || catalog_describe_by(catalog, shard, &ignored))
            (void)read_samples(&catalog->layout, shard, NULL, &names, &ignored);
        _exit(write(ends[1], text_get(&names), names.length) < 0);
    }
    disk_close(ends[1]);
    char words[1024];
    ssize_t length = read(ends[0], words, sizeof words);
    disk_close(ends[0]);
    if (child > 0) (void)waitpid(child, NULL, 0);
    if (length > 0) text_printf(&finding->trouble, "; %.*s", (int)length, words);
}

static int compare_keys(const void *first, const void *second) {
    const SampleKey *a = first, *b = second;
    if (a->checksum != b->checksum) return a->checksum < b->checksum ? -1 : 1;
    if (a->split != b->split) return a->split < b->split ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

// Equal checksums are no proof of equal samples: among a million, about a hundred pairs share one by chance.
// So this compares the sample's values with those of the samples from *twin up to it, and stops at an equal
// one.
static bool find_twin(Dataset *earlier, Dataset *later, const SampleKey *key, const SampleKey **twin,
                      Error *error) {
    const Layout *layout = later->layout;
    if (!dataset_read(later, key->split, key->index, error)) return false;
    for (; *twin < key; ++*twin) {
        if (!dataset_read(earlier, (*twin)->split, (*twin)->index, error)) return false;
        int f = 0;
        while (f < layout->field_count &&
               memcmp(earlier->fields[f], later->fields[f], layout->fields[f].bytes) == 0)
            f++;
        if (f == layout->field_count) break;
    }
    return true;
}

static bool find_duplicates(Inspection *inspection, Error *error) {
    SCOPED(dataset_close) Dataset earlier = {&inspection->catalog->layout}, later = earlier;
    SCOPED(text_free) Text within = {0}, across = {0};
    int counts[2] = {0}; // of pairs within a split, and across two
    const SampleKey *keys = inspection->keys;
    qsort(inspection->keys, (size_t)inspection->key_count, sizeof *keys, compare_keys);
    for (const SampleKey *first = keys, *key = keys; key < keys + inspection->key_count; key++) {
        if (key->checksum != first->checksum) first = key;
        const SampleKey *twin = first;
        if (key == first || counts[first->split != key->split] >= PAIRS_COUNTED) continue;
        if (!find_twin(&earlier, &later, key, &twin, error)) return false;
        bool is_across = twin->split != key->split;
        if (twin < key && ++counts[is_across] <= SAMPLES_NAMED)
            text_printf(is_across ? &across : &within, "%s%s sample %" PRId64 " equals %s sample %" PRId64,
                        counts[is_across] > 1 ? ", " : "", split_names[key->split], key->index,
                        split_names[twin->split], twin->index);
    }
    for (int is_across = 0; is_across < 2; is_across++) {
        int count = counts[is_across];
        if (count)
            text_printf(is_across ? &inspection->leaks : &inspection->duplicates,
                        "%s%d sample%s of another%s (%s%s)", count >= PAIRS_COUNTED ? "at least " : "", count,
                        count == 1 ? " is a duplicate" : "s are duplicates", is_across ? " split's" : "",
                        text_get(is_across ? &across : &within), count > SAMPLES_NAMED ? ", ..." : "");
    }
    return (!inspection->leaks.failed && !inspection->duplicates.failed) || error_no_memory(error);
}

bool inspection_run(Inspection *inspection, int threads, Error *error) {
    const double memory_for_samples = 2e9;
    const Layout *layout = &inspection->catalog->layout;
    inspection->findings = calloc((size_t)layout->shard_count, sizeof(Finding));
    inspection->seals = calloc((size_t)layout->shard_count, sizeof(Seal));
    inspection->keys = calloc((size_t)samples_total(layout->samples), sizeof(SampleKey));
    if (!inspection->findings || !inspection->seals || !inspection->keys) return error_no_memory(error);
    threads = (int)fmin(threads, 1 + memory_for_samples / fmax(layout_sample_bytes(layout), 1));
    stage_begin(inspection->stage, "reading the shards", samples_total(layout->samples));
    if (!executor_run(NULL, threads, (Job){inspect_shard, inspection, layout->shard_count, 1}, error))
        return false;
    for (int64_t position = 0; position < layout->shard_count; position++)
        if (inspection->findings[position].state == SHARD_CHANGED)
            diagnose(inspection->catalog, layout_shard(layout, position), &inspection->findings[position]);
    stage_begin(inspection->stage, "looking for equal samples", 0);
    return find_duplicates(inspection, error);
}

void inspection_free(Inspection *inspection) {
    for (int64_t position = 0; inspection->findings && position < inspection->catalog->layout.shard_count;
         position++)
        text_free(&inspection->findings[position].trouble);
    free(inspection->findings);
    free(inspection->seals);
    free(inspection->keys);
    text_free(&inspection->duplicates);
    text_free(&inspection->leaks);
}
