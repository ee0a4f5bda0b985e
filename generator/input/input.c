#include "generator/input/input.h"

#include "generator/base/hash.h"
#include "generator/base/text.h"
#include "generator/image/codec.h"
#include "generator/input/array.h"
#include "generator/input/image_list.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { KEPT_CELLS = 1 << 20 };

struct Input {
    Array *array; // NULL for images
    glob_t images;
    int dims, shape[3];
    size_t cells;
    uint64_t *hashes; // of each entry
    double *kept;     // a small input's only entry, which every sample would otherwise decode again
};

// Fingerprints rest on this, so it can never change. It takes whole words: byte order plays no part, and
// it keeps up with a disk.
static uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

static uint64_t hash_values(const double *values, size_t count) {
    uint64_t hash = HASH_START, bits = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, &values[i], sizeof bits);
        hash = hash_word(hash, bits);
    }
    return hash;
}

static const char *entry_source(const Input *input, int64_t entry) {
    return input->array ? array_name(input->array) : input->images.gl_pathv[entry];
}

static bool entry_load(const Input *input, int64_t entry, double *values, Error *error) {
    if (!input->array)
        return picture_read_brightness(entry_source(input, entry), input->shape[0], input->shape[1], values,
                                       error);
    if (!array_read(input->array, entry, values, error)) return false;
    for (size_t i = 0; i < input->cells; i++) values[i] += 0.0; // -0 and 0 are the same content
    return true;
}

static bool refuse_value(const Input *input, int64_t entry, size_t cell, double value, Error *error) {
    double position[3];
    for (int axis = input->dims - 1; axis >= 0; axis--) {
        position[axis] = (double)(cell % (size_t)input->shape[axis]);
        cell /= (size_t)input->shape[axis];
    }
    Text where = {0};
    text_add_numbers(&where, position, input->dims);
    error_write(error, ERROR_USAGE,
                "%s holds %s in entry %lld, at cell %s; every value must be finite, so replace it (for "
                "example with numpy.nan_to_num)",
                entry_source(input, entry), isnan(value) ? "NaN" : "infinity", (long long)entry,
                text_get(&where));
    text_free(&where);
    return false;
}

static bool survey_entry(Input *input, int64_t entry, double *values, InputSummary *summary, Error *error) {
    if (!entry_load(input, entry, values, error)) return false;
    for (size_t i = 0; i < input->cells; i++) {
        if (!isfinite(values[i])) return refuse_value(input, entry, i, values[i], error);
        if (values[i] < summary->lowest) summary->lowest = values[i];
        if (values[i] > summary->highest) summary->highest = values[i];
    }
    input->hashes[entry] = hash_values(values, input->cells);
    summary->content = hash_word(summary->content, input->hashes[entry]);
    return true;
}

static bool survey(Input *input, InputSummary *summary, Error *error) {
    int64_t entries = input->array ? array_entries(input->array) : (int64_t)input->images.gl_pathc;
    bool is_image = !input->array; // in a medium, brightness means something else than an array's values
    *summary = (InputSummary){entries, INFINITY, -INFINITY, HASH_START + is_image, is_image};
    input->hashes = calloc((size_t)entries, sizeof *input->hashes);
    double *values = calloc(input->cells, sizeof *values);
    bool sound = (input->hashes && values) || error_no_memory(error);
    for (int64_t entry = 0; sound && entry < entries; entry++)
        sound = survey_entry(input, entry, values, summary, error);
    if (entries == 1 && input->cells <= KEPT_CELLS)
        input->kept = values;
    else
        free(values);
    return sound;
}

// Files are told apart by their first bytes, not by their names.
static bool sniff(const char *path, bool *is_png, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, ERROR_USAGE, "%s is not a plain file; name a file, or a folder of images",
                         path);
    FILE *file = fopen(path, "rbe");
    if (!file) return error_set(error, ERROR_USAGE, "%s: %s; check the path", path, strerror(errno));
    char start[4];
    *is_png = fread(start, 1, sizeof start, file) == sizeof start && memcmp(start, "\x89PNG", 4) == 0;
    (void)fclose(file); // nothing was written
    return true;
}

static bool locate(Input *input, const char *path, const char *dataset, Error *error) {
    bool is_png = false;
    if (!image_list_find(&input->images, path, error) || !sniff(input->images.gl_pathv[0], &is_png, error))
        return false;
    const char *first = input->images.gl_pathv[0];
    if (!is_png && input->images.gl_pathc > 1)
        return error_set(
            error, ERROR_USAGE,
            "%s is not a PNG image; a folder or a pattern must give PNG images only, and an HDF5 "
            "file is named on its own",
            first);
    if (!is_png) {
        input->array = array_open(first, dataset, input->dims, input->shape, error);
        return input->array != NULL;
    }
    if (dataset) return error_set(error, ERROR_USAGE, "%s is a PNG image; leave out \"dataset\"", first);
    return input->dims == 2 ||
           error_set(error, ERROR_USAGE, "%s is an image, but the grid has three axes; use an HDF5 array",
                     first);
}

Input *input_open(const char *path, const char *dataset, int dims, const int *shape, InputSummary *summary,
                  Error *error) {
    Input *input = calloc(1, sizeof *input);
    if (!input) return (void)error_no_memory(error), NULL;
    input->dims = dims;
    input->cells = 1;
    for (int axis = 0; axis < dims; axis++) {
        input->shape[axis] = shape[axis];
        input->cells *= (size_t)shape[axis];
    }
    if (locate(input, path, dataset, error) && survey(input, summary, error)) return input;
    input_close(input);
    return NULL;
}

void input_close(Input *input) {
    if (!input) return;
    array_close(input->array);
    globfree(&input->images);
    free(input->hashes);
    free(input->kept);
    free(input);
}

bool input_read(const Input *input, int64_t entry, double *values, Error *error) {
    if (input->kept) {
        memcpy(values, input->kept, input->cells * sizeof *values);
        return true;
    }
    if (!entry_load(input, entry, values, error)) {
        error->kind = ERROR_RUN; // it was sound when the config was read
        return false;
    }
    return hash_values(values, input->cells) == input->hashes[entry] ||
           error_set(
               error, ERROR_RUN,
               "%s has changed since the config was read; restore it and run again, or start a new dataset",
               entry_source(input, entry));
}
