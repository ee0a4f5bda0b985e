// An entry is cut into tiles of the grid's shape, so it is one tile unless it is to be cropped. Each tile has
// a hash, which lets a window be checked without reading the rest of a large array.
#include "generator/input/input.h"

#include "generator/base/disk.h"
#include "generator/base/hash.h"
#include "generator/base/waiting.h"
#include "generator/input/array.h"
#include "kernels/core/elementary.h"

#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { KEPT_CELLS = 1 << 20, SCAN_CELLS = 1 << 22, MAX_OPEN_FILES = 16, MOST_COPIED_TO_MEMORY = 1 << 28 };

typedef struct {
    FileArray array;
    int64_t first_entry; // counted through all the input's files
    Slab tiles;          // how many lie along each axis
    uint64_t *hashes;    // of each tile
} InputFile;

struct Input {
    glob_t paths;
    InputFile *files;
    size_t file_count;
    int dims;
    int64_t tile[SLAB_AXES];
    double multiply;
    bool is_zero_beyond[SLAB_AXES][2];
    int converted; // the temporary file of conversion_run, or -1
    int copies;    // the temporary file of can_copy, or -1
    int64_t copied_bytes;
    double *kept; // a small input's only entry, which every sample would otherwise decode again
};

// ---- Hashes

// Datasets record these hashes, so the function must never change. It takes 64 bits at a time, which makes it
// independent of byte order and as fast as a disk.
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

typedef struct {
    uint64_t hash;
    double lowest, highest;
} TileDigest;

// `values` are those of a slab that holds the tile. Each step of the hash waits for the last, so the extremes
// cost nothing beside it.
static TileDigest digest_tile(const Slab *tile, const Slab *slab, const double *values) {
    uint64_t hash = HASH_START;
    double lowest = INFINITY, highest = -INFINITY;
    for (Slab row = {0}; slab_next_row(&row, tile);) {
        const double *from = values + slab_offset(slab, row.start);
        for (int64_t i = 0; i < row.count[ROW_AXIS]; i++) {
            hash = hash_word(hash, double_bits(from[i]));
            lowest = from[i] < lowest ? from[i] : lowest;
            highest = from[i] > highest ? from[i] : highest;
        }
    }
    return (TileDigest){hash, lowest, highest};
}

static uint64_t *tile_hash(const Input *input, const InputFile *file, const Slab *tile) {
    int64_t numbers[SLAB_AXES];
    for (int b = 0; b < SLAB_AXES; b++) numbers[b] = tile->start[b] / input->tile[b];
    return file->hashes + slab_offset(&file->tiles, numbers);
}

// ---- Values

static bool refuse_value(const Input *input, const InputFile *file, const Slab *slab, int64_t offset,
                         double number, Error *error) {
    int64_t place[SLAB_AXES];
    slab_place(slab, offset, place);
    Extent cell = {input->dims};
    for (int a = 0; a < input->dims; a++) cell.sizes[a] = place[slab_axis(input->dims, a)];
    const char *value = isnan(number) ? "NaN" : isinf(number) ? "infinity" : "a value that overflows";
    return error_set(error, ERROR_USAGE, "%s holds %s in entry %lld, at cell %s; %s",
                     array_name(&file->array), value, (long long)place[ENTRY_AXIS], extent_label(&cell).text,
                     isfinite(number)
                         ? "lower \"multiply\""
                         : "every value must be finite, so replace it, as numpy.nan_to_num does");
}

static bool scale(const Input *input, const InputFile *file, const Slab *slab, double *values, Error *error) {
    for (int64_t i = 0, cells = slab_cells(slab); i < cells; i++) {
        double value = values[i] * input->multiply + 0.0; // -0 and 0 are the same content
        if (!isfinite(value)) return refuse_value(input, file, slab, i, values[i], error);
        values[i] = value;
    }
    return true;
}

// ---- Checking and hashing every value, on opening

typedef struct {
    bool is_filled;      // it holds something other than zeros
    double rises, bends; // the sums of its squared first and second differences, along every axis
} EntrySums;

static void scan_slab(const Input *input, InputFile *file, const Slab *slab, const double *values,
                      EntrySums *sums, InputSummary *summary) {
    for (Slab tile = {0}; slab_next(&tile, slab, input->tile);) {
        TileDigest digest = digest_tile(&tile, slab, values);
        int64_t entry = tile.start[ENTRY_AXIS];
        *tile_hash(input, file, &tile) = digest.hash;
        sums[entry].is_filled |= digest.lowest != 0 || digest.highest != 0;
        if (digest.lowest < summary->lowest) summary->lowest_entry = file->first_entry + entry;
        summary->lowest = fmin(summary->lowest, digest.lowest);
        summary->highest = fmax(summary->highest, digest.highest);
    }
    int64_t cells = slab_cells(slab) / slab->count[ENTRY_AXIS];
    for (int64_t e = 0; e < slab->count[ENTRY_AXIS]; e++, values += cells) {
        int64_t entry = slab->start[ENTRY_AXIS] + e;
        for (int a = slab_axis(input->dims, 0); a < SLAB_AXES; a++) {
            Differences along = slab_differences(slab, values, a, input->is_zero_beyond[a]);
            sums[entry].rises += along.rises;
            sums[entry].bends += along.bends;
        }
    }
}

static void summarise_entries(const InputFile *file, const EntrySums *sums, InputSummary *summary) {
    const uint64_t *hash = file->hashes;
    int64_t entries = file->tiles.count[ENTRY_AXIS], tiles = slab_cells(&file->tiles) / entries;
    for (int64_t entry = 0; entry < entries; entry++, summary->entries++) {
        for (int b = ENTRY_AXIS + 1; tiles > 1 && b < SLAB_AXES; b++) {
            summary->content = hash_word(summary->content, (uint64_t)file->array.whole.count[b]);
            summary->shapes = hash_word(summary->shapes, (uint64_t)file->array.whole.count[b]);
        }
        for (int64_t t = 0; t < tiles; t++) summary->content = hash_word(summary->content, *hash++);
        const EntrySums *entry_sums = &sums[entry];
        if (!entry_sums->is_filled && summary->zero_entry < 0) summary->zero_entry = summary->entries;
        if (entry_sums->bends > summary->roughness * entry_sums->rises) {
            summary->roughness = entry_sums->bends / entry_sums->rises;
            summary->roughest_entry = summary->entries;
        }
    }
}

// As much as is worth reading at once: a tile of a large entry, a whole entry, or several scattered ones.
static Slab scan_step(const Input *input, const InputFile *file) {
    Slab step = file->array.whole;
    int64_t entries = step.count[ENTRY_AXIS], fitting = SCAN_CELLS / (slab_cells(&step) / entries);
    step.count[ENTRY_AXIS] = 1;
    if (fitting == 0 && file->array.format != FORMAT_PNG)
        memcpy(step.count, input->tile, sizeof step.count);
    else if (fitting > 0 && axes_scatter_entries(&file->array))
        step.count[ENTRY_AXIS] = fitting < entries ? fitting : entries;
    return step;
}

// To read one of many scattered entries takes a system call for each cell. So they are copied to a temporary
// file in order, if that leaves its disk three quarters of its room. Otherwise they are read where they lie.
static bool can_copy(Input *input, const InputFile *file, const Slab *step) {
    struct statfs disk;
    if (step->count[ENTRY_AXIS] == 1 || (input->copies < 0 && !open_temporary(&input->copies, &(Error){0})) ||
        fstatfs(input->copies, &disk) != 0)
        return false;
    double bytes = (double)input->copied_bytes + (double)slab_cells(&file->array.whole) * sizeof(double);
    return 4 * bytes < (double)disk.f_bavail * (double)disk.f_bsize &&
           (disk.f_type != TMPFS_MAGIC || bytes < MOST_COPIED_TO_MEMORY);
}

static void read_from_copy(Input *input, FileArray *array) {
    if (array->hdf5) hdf5_let_go(array);
    array->extent.rank = SLAB_AXES;
    for (int b = 0; b < SLAB_AXES; b++) array->axes[b] = b, array->extent.sizes[b] = array->whole.count[b];
    array->column_major = false;
    array->is_temporary = binary_set_type(array, "f8");
    array->temporary = input->copies;
    array->offset = input->copied_bytes;
    input->copied_bytes += slab_cells(&array->whole) * array->type.size;
}

static bool scan(Input *input, InputFile *file, InputSummary *summary, const int *stop, Error *error) {
    const Slab *whole = &file->array.whole, step = scan_step(input, file);
    file->first_entry = summary->entries;
    for (int b = 0; b < SLAB_AXES; b++)
        file->tiles.count[b] = (whole->count[b] + input->tile[b] - 1) / input->tile[b];
    file->hashes = calloc((size_t)slab_cells(&file->tiles), sizeof *file->hashes);
    double *values = calloc((size_t)slab_cells(&step), sizeof *values);
    EntrySums *sums = calloc((size_t)whole->count[ENTRY_AXIS], sizeof *sums);
    bool sound = ((file->hashes && values && sums) || error_no_memory(error)) &&
                 (!file->array.hdf5 || hdf5_expect(&file->array, step.count, error));
    bool began_copy = can_copy(input, file, &step), copies = began_copy;
    for (Slab slab = {0}; sound && slab_next(&slab, whole, step.count);) {
        sound = stop_requested(stop) ? error_stopped(error) : axes_read(&file->array, &slab, values, error);
        copies =
            copies && sound &&
            disk_write_at(input->copies, values, (size_t)slab_cells(&slab) * sizeof *values,
                          input->copied_bytes + slab_offset(whole, slab.start) * (int64_t)sizeof *values);
        sound = sound && scale(input, file, &slab, values, error);
        if (sound) scan_slab(input, file, &slab, values, sums, summary);
    }
    if (copies) read_from_copy(input, &file->array);
    // A copy that failed halfway must not keep the disk full.
    if (began_copy && !copies && ftruncate(input->copies, input->copied_bytes) != 0)
        sound = sound && disk_fail(error, "shorten", "a temporary file");
    if (sound) summarise_entries(file, sums, summary);
    bool is_all =
        input->file_count == 1 && whole->count[ENTRY_AXIS] == 1 && slab_cells(&step) == slab_cells(whole);
    // A window of an image costs as much as all of it.
    bool is_cropped_image = file->array.format == FORMAT_PNG && slab_cells(&file->tiles) > 1;
    if (is_all && (slab_cells(whole) <= KEPT_CELLS || is_cropped_image))
        input->kept = values;
    else
        free(values);
    free(sums);
    return sound;
}

static bool add_file(Input *input, InputFile *file, const InputRequest *request, InputSummary *summary,
                     Error *error) {
    if (!axes_find(&file->array, request, error)) return false;
    for (int a = 0; a < input->dims; a++)
        input->tile[slab_axis(input->dims, a)] =
            input->dims > 1 ? request->shape[a] : file->array.whole.count[ROW_AXIS];
    summary->cells = input->tile[1] * input->tile[2] * input->tile[3];
    // An image's values are spread over a medium's range, so it must not hash like an array of them.
    summary->is_image = file->array.format == FORMAT_PNG;
    if (file == input->files) summary->content = HASH_START + summary->is_image;
    if (!scan(input, file, summary, request->stop, error)) return false;
    if (input->file_count > MAX_OPEN_FILES && file->array.hdf5) hdf5_let_go(&file->array);
    return true;
}

static bool add_files(Input *input, const InputRequest *request, InputSummary *summary, Error *error) {
    if (!file_list_find(&input->paths, request->path, error)) return false;
    size_t count = input->paths.gl_pathc;
    if (request->dims == 1 && count > 1)
        return error_set(error, ERROR_USAGE, "%s stands for %zu files; a wavelet is one", request->path,
                         count);
    InputFile *files = input->files = calloc(count, sizeof *files);
    if (!files) return error_no_memory(error);
    input->file_count = count;
    *summary = (InputSummary){.lowest = INFINITY, .highest = -INFINITY, .zero_entry = -1};
    for (size_t n = 0; n < count; n++) {
        if (stop_requested(request->stop)) return error_stopped(error);
        files[n].array.path = input->paths.gl_pathv[n];
        if (!array_open(&files[n].array, &files->array, request, error)) return false;
        if (files->array.format != FORMAT_OTHER && !add_file(input, &files[n], request, summary, error))
            return false;
    }
    if (files->array.format != FORMAT_OTHER) return true;
    int64_t offset = 0;
    bool added = conversion_run(&input->converted, &input->paths, request, error);
    for (size_t n = 0; added && n < count; n++)
        added = conversion_next(&files[n].array, input->converted, &offset, error) &&
                add_file(input, &files[n], request, summary, error);
    return added;
}

Input *input_open(const InputRequest *request, InputSummary *summary, Error *error) {
    Input *input = malloc(sizeof *input);
    if (!input) return (void)error_no_memory(error), NULL;
    *input = (Input){.dims = request->dims,
                     .tile = {1, 1, 1, 1},
                     .multiply = request->multiply,
                     .converted = -1,
                     .copies = -1};
    memcpy(input->is_zero_beyond[slab_axis(input->dims, 0)], request->is_zero_beyond,
           sizeof(bool[2]) * (size_t)input->dims);
    if (add_files(input, request, summary, error)) return input;
    input_close(input);
    return NULL;
}

void input_close(Input *input) {
    if (!input) return;
    for (size_t number = 0; number < input->file_count; number++) {
        array_free(&input->files[number].array);
        free(input->files[number].hashes);
    }
    globfree(&input->paths);
    disk_close(input->converted);
    disk_close(input->copies);
    free(input->files);
    free(input->kept);
    free(input);
}

// ---- Reading one window, for a sample

static const InputFile *file_of(const Input *input, int64_t entry) {
    size_t low = 0, high = input->file_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(input->files[middle].first_entry <= entry ? &low : &high) = middle;
    }
    return &input->files[low];
}

uint64_t input_entry_hash(const Input *input, int64_t entry) {
    const InputFile *file = file_of(input, entry);
    int64_t tiles = slab_cells(&file->tiles) / file->tiles.count[ENTRY_AXIS];
    const uint64_t *hashes = file->hashes + (entry - file->first_entry) * tiles;
    uint64_t hash = HASH_START;
    for (int b = ENTRY_AXIS + 1; b < SLAB_AXES; b++)
        hash = hash_word(hash, (uint64_t)file->array.whole.count[b]);
    for (int64_t t = 0; t < tiles; t++) hash = hash_word(hash, hashes[t]);
    return hash;
}

bool input_numbering_slips(const Input *a, const Input *b) {
    size_t differences = 0;
    for (size_t n = 1; a->file_count == b->file_count && n < a->file_count; n++)
        differences += file_list_step(&a->paths, n) != file_list_step(&b->paths, n);
    // Names that mostly step differently do not count cases, as with vp1500.npy beside rho1000.npy.
    return differences > 0 && 2 * differences < a->file_count;
}

int64_t input_slack(const Input *input, int64_t entry, int axis) {
    int b = slab_axis(input->dims, axis);
    return file_of(input, entry)->array.whole.count[b] - input->tile[b];
}

static void copy_window(const Slab *window, const Slab *slab, const double *from, double *to) {
    for (Slab row = {0}; slab_next_row(&row, window); to += row.count[ROW_AXIS])
        memcpy(to, from + slab_offset(slab, row.start), (size_t)row.count[ROW_AXIS] * sizeof *to);
}

static Slab tiles_around(const Input *input, const InputFile *file, const Slab *window) {
    Slab slab = *window;
    for (int b = 0; b < SLAB_AXES; b++) {
        int64_t into_tile = window->start[b] % input->tile[b];
        if (into_tile == 0) continue;
        slab.start[b] -= into_tile;
        int64_t left = file->array.whole.count[b] - slab.start[b];
        slab.count[b] = left < 2 * input->tile[b] ? left : 2 * input->tile[b];
    }
    return slab;
}

static bool load_again(const Input *input, const InputFile *file, const Slab *slab, double *values,
                       Error *error) {
    if (!axes_read(&file->array, slab, values, error) || !scale(input, file, slab, values, error)) {
        error->kind = ERROR_RUN; // it was sound when the config was read
        return false;
    }
    for (Slab tile = {0}; slab_next(&tile, slab, input->tile);)
        if (digest_tile(&tile, slab, values).hash != *tile_hash(input, file, &tile))
            return error_set(
                error, ERROR_RUN,
                "%s has changed since the config was read; restore it and run again, or start a new dataset",
                array_name(&file->array));
    return true;
}

bool input_read(const Input *input, int64_t entry, const int64_t *corner, double *values, Error *error) {
    const InputFile *file = file_of(input, entry);
    Slab window = {.start = {entry - file->first_entry}};
    memcpy(window.count, input->tile, sizeof window.count);
    for (int a = 0; a < input->dims; a++) window.start[slab_axis(input->dims, a)] = corner[a];
    if (input->kept) {
        copy_window(&window, &file->array.whole, input->kept, values);
        return true;
    }
    Slab slab = tiles_around(input, file, &window);
    if (slab_cells(&slab) == slab_cells(&window)) return load_again(input, file, &slab, values, error);
    double *around = calloc((size_t)slab_cells(&slab), sizeof *around);
    bool read = around ? load_again(input, file, &slab, around, error) : error_no_memory(error);
    if (read) copy_window(&window, &slab, around, values);
    free(around);
    return read;
}
