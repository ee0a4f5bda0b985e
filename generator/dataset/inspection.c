// Every byte and every sample of a dataset, and which samples are equal.
#include "generator/dataset/reader.h"
#include "generator/dataset/verification.h"
#include "generator/run/executor.h"
#include "kernels/cpu/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES_NAMED = 5, PAIRS_COUNTED = 1000, PATIENCE_SECONDS = 20 };

// A value is not finite if its exponent is all ones, so that adding 1 to the exponent carries into the sign
// bit. This tests all the values in a 64-bit word at once.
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
static bool read_samples(const Dataset *dataset, Shard shard, SampleKey *keys, Text *names, Error *error) {
    SCOPED(dataset_reader_close) DatasetReader reader = {dataset};
    for (int64_t index = shard.first, bad = 0; index < shard.first + shard.count; index++) {
        if (!keys) alarm(PATIENCE_SECONDS);
        if (!dataset_read_values(&reader, shard.split, index, error)) return false;
        if (keys) *keys++ = (SampleKey){reader.checksum, shard.split, index};
        bool is_sound = reader.matches;
        for (int o = 0; is_sound && o < dataset->output_count; o++)
            is_sound = are_finite(dataset->dtype, reader.values[o], dataset->outputs[o].bytes);
        if (is_sound) continue;
        if (++bad <= SAMPLES_NAMED)
            text_printf(names, "%s%s sample %" PRId64 " %s", bad > 1 ? "; " : "", split_names[shard.split],
                        index, reader.matches ? "is not finite" : "fails its checksum");
        if (bad == SAMPLES_NAMED + 1) text_add(names, "; and more");
    }
    return true;
}

static bool inspect_shard(void *context, Worker *worker, int64_t position, int count, Error *error) {
    (void)worker, (void)count;
    Verification *check = context;
    const Dataset *dataset = check->folder.dataset;
    Shard shard = dataset_shard(dataset, position);
    Finding *finding = &check->findings[position];
    SCOPED(text_free) Text names = {0};
    ShardStatus status;
    finding->stamp = disk_stamp(shard_path(dataset, shard).text);
    if (!shard_inspect(dataset, shard, READ_EVERY_BYTE, &status, error)) {
        status.state = SHARD_EDITED; // a state that --repair leaves alone
        text_printf(&finding->trouble, "unreadable: %s", error->message);
    } else if (status.state != SHARD_WHOLE) {
        text_add(&finding->trouble, status.trouble);
    } else if (!dataset->output_count) {
        return error_set(error, ERROR_RUN,
                         "%.1500s changed while it was being checked; run `gen verify` again",
                         dataset->directory);
    } else if (!read_samples(dataset, shard, check->keys + atomic_fetch_add(&check->key_count, shard.count),
                             &names, error)) {
        return false;
    }
    if (names.length) text_printf(&finding->trouble, "corrupt: %s", text_get(&names));
    finding->state = status.state;
    if (!finding->trouble.length) check->seals[position] = status.seal;
    stage_advance(check->folder.stage, shard.count);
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
        // The dataset has no arrays yet if no shard is sound.
        if (catalog->dataset.output_count || catalog_describe_by(catalog, shard, &ignored))
            (void)read_samples(&catalog->dataset, shard, NULL, &names, &ignored);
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

static bool have_equal_values(const DatasetReader *a, const DatasetReader *b) {
    for (int o = 0; o < a->dataset->output_count; o++)
        if (memcmp(a->values[o], b->values[o], a->dataset->outputs[o].bytes) != 0) return false;
    return true;
}

// Equal checksums are no proof of equal samples: among a million, about a hundred pairs share one by chance.
// So a sample's values are compared with those of each earlier one that has its checksum, until one is equal.
static bool find_duplicates(Verification *check, Error *error) {
    SCOPED(dataset_reader_close) DatasetReader earlier = {check->folder.dataset}, later = earlier;
    SCOPED(text_free) Text within = {0}, across = {0};
    int counts[2] = {0}; // of pairs within a split, and across two
    const SampleKey *keys = check->keys;
    qsort(check->keys, (size_t)check->key_count, sizeof *keys, compare_keys);
    for (const SampleKey *first = keys, *key = keys; key < keys + check->key_count; key++) {
        if (key->checksum != first->checksum) first = key;
        if (key == first || counts[first->split != key->split] >= PAIRS_COUNTED) continue;
        if (!dataset_read_values(&later, key->split, key->index, error)) return false;
        for (const SampleKey *twin = first; twin < key; twin++) {
            if (!dataset_read_values(&earlier, twin->split, twin->index, error)) return false;
            if (!have_equal_values(&earlier, &later)) continue;
            bool is_across = twin->split != key->split;
            if (++counts[is_across] <= SAMPLES_NAMED)
                text_printf(is_across ? &across : &within,
                            "%s%s sample %" PRId64 " equals %s sample %" PRId64,
                            counts[is_across] > 1 ? ", " : "", split_names[key->split], key->index,
                            split_names[twin->split], twin->index);
            break;
        }
    }
    for (int is_across = 0; is_across < 2; is_across++) {
        int count = counts[is_across];
        if (count)
            text_printf(is_across ? &check->leaks : &check->duplicates, "%s%d sample%s of another%s (%s%s)",
                        count >= PAIRS_COUNTED ? "at least " : "", count,
                        count == 1 ? " is a duplicate" : "s are duplicates", is_across ? " split's" : "",
                        text_get(is_across ? &across : &within), count > SAMPLES_NAMED ? ", ..." : "");
    }
    return (!check->leaks.failed && !check->duplicates.failed) || error_no_memory(error);
}

bool verify_shards(Verification *check, Error *error) {
    const double memory_for_samples = 2e9;
    const Dataset *dataset = check->folder.dataset;
    check->keys = calloc((size_t)samples_total(dataset->samples), sizeof(SampleKey));
    check->findings = calloc((size_t)dataset->shard_count, sizeof(Finding));
    check->seals = calloc((size_t)dataset->shard_count, sizeof(Seal));
    if (!check->findings || !check->seals || !check->keys) return error_no_memory(error);
    int threads = check->options->hardware.threads ? check->options->hardware.threads : host_processors();
    threads = (int)fmin(threads, 1 + memory_for_samples / fmax(dataset->sample_bytes, 1));
    stage_begin(check->folder.stage, "reading the shards", samples_total(dataset->samples));
    if (!executor_run(NULL, threads, (Job){inspect_shard, check, dataset->shard_count, 1}, error))
        return false;
    FOR_SHARDS (shard, dataset)
        if (check->findings[shard.position].state == SHARD_CHANGED)
            diagnose(&check->catalog, shard, &check->findings[shard.position]);
    stage_begin(check->folder.stage, "looking for equal samples", 0);
    return find_duplicates(check, error);
}
