// An entry is cut into tiles of the grid's shape, so it is one tile unless it is to be cropped. Each tile has
// a hash, which lets a window be checked without reading the rest of a large array.
#include "generator/input/input.h"

#include "generator/base/hash.h"
#include "generator/base/waiting.h"
#include "generator/input/array.h"
#include "kernels/core/elementary.h"

#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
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
    InputRequest request; // its pointers serve only while the input is being opened
    InputSummary summary;
    glob_t paths;
    InputFile *files; // one for each path
    int64_t tile[SLAB_AXES];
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

// `values` are those of a slab that holds the tile. The extremes are found in the same loop, where the hash's
// latency hides their cost.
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

static bool multiply(const Input *input, const FileArray *array, const Slab *slab, double *values,
                     Error *error) {
    int64_t i = 0, cells = slab_cells(slab);
    const double factor = input->request.multiply;
    for (; i < cells && isfinite(values[i] * factor); i++)
        values[i] = values[i] * factor + 0.0; // -0 and 0 are the same content
    if (i == cells) return true;
    double number = values[i];
    Extent cell = {input->request.dims};
    for (int a = cell.rank - 1, b = ROW_AXIS; a >= 0; a--, i /= slab->count[b--])
        cell.sizes[a] = slab->start[b] + i % slab->count[b];
    return array_refuse(array, error, "holds %s in entry %lld, at cell %s; %s",
                        isnan(number)   ? "NaN"
                        : isinf(number) ? "infinity"
                                        : "a value that overflows",
                        (long long)(slab->start[ENTRY_AXIS] + i), extent_label(&cell).text,
                        isfinite(number)
                            ? "lower \"multiply\""
                            : "every value must be finite, so replace it, as numpy.nan_to_num does");
}

// ---- Checking and hashing every value, on opening

typedef struct {
    bool is_filled;      // it holds something other than zeros
    double rises, bends; // the sums of its squared first and second differences, along every axis
} EntrySums;

// The slab holds whole entries, or one tile.
static void scan_slab(Input *input, InputFile *file, const Slab *slab, const double *values,
                      EntrySums *sums) {
    InputSummary *summary = &input->summary;
    for (Slab tile = {0}; slab_next(&tile, slab, input->tile);) {
        TileDigest digest = digest_tile(&tile, slab, values);
        int64_t entry = tile.start[ENTRY_AXIS];
        *tile_hash(input, file, &tile) = digest.hash;
        sums[entry].is_filled |= digest.lowest != 0 || digest.highest != 0;
        if (digest.lowest < summary->lowest) summary->lowest_entry = file->first_entry + entry;
        summary->lowest = fmin(summary->lowest, digest.lowest);
        summary->highest = fmax(summary->highest, digest.highest);
    }
    int64_t entries = slab->count[ENTRY_AXIS];
    for (int64_t e = 0; e < entries; e++, values += slab_cells(slab) / entries)
        for (int a = 0, dims = input->request.dims; a < dims; a++) {
            Differences along =
                slab_differences(slab, values, slab_axis(dims, a), input->request.is_zero_beyond[a]);
            sums[slab->start[ENTRY_AXIS] + e].rises += along.rises;
            sums[slab->start[ENTRY_AXIS] + e].bends += along.bends;
        }
}

static void summarise_entries(const InputFile *file, const EntrySums *sums, InputSummary *summary) {
    const uint64_t *hash = file->hashes;
    int64_t entries = file->tiles.count[ENTRY_AXIS], tiles = slab_cells(&file->tiles) / entries;
    for (const EntrySums *entry = sums; entry < sums + entries; entry++, summary->entries++) {
        for (int b = ENTRY_AXIS + 1; tiles > 1 && b < SLAB_AXES; b++) {
            summary->content = hash_word(summary->content, (uint64_t)file->array.whole.count[b]);
            summary->shapes = hash_word(summary->shapes, (uint64_t)file->array.whole.count[b]);
        }
        for (int64_t t = 0; t < tiles; t++) summary->content = hash_word(summary->content, *hash++);
        if (!entry->is_filled && summary->zero_entry < 0) summary->zero_entry = summary->entries;
        if (entry->bends > summary->roughness * entry->rises) {
            summary->roughness = entry->bends / entry->rises;
            summary->roughest_entry = summary->entries;
        }
    }
}

// As much as is worth reading at once: a tile of a large entry, a whole entry, or several entries that are
// scattered through the file.
static Slab scan_step(const Input *input, const FileArray *array) {
    Slab step = array->whole;
    int64_t entries = step.count[ENTRY_AXIS], fitting = SCAN_CELLS / (slab_cells(&step) / entries);
    bool is_scattered = (array->axes[ENTRY_AXIS] > array->axes[ROW_AXIS]) != array->column_major;
    step.count[ENTRY_AXIS] = !is_scattered || !fitting ? 1 : fitting < entries ? fitting : entries;
    if (!fitting && array->format != FORMAT_PNG) memcpy(step.count, input->tile, sizeof step.count);
    return step;
}

// If entries are interleaved in the file, reading one takes a system call for each cell. So they are copied
// in order to a temporary file, if that takes under a quarter of its disk's free space.
static bool can_copy(Input *input, const Slab *whole, const Slab *step) {
    struct statfs disk;
    if (step->count[ENTRY_AXIS] == 1 || (input->copies < 0 && !open_temporary(&input->copies, &(Error){0})) ||
        fstatfs(input->copies, &disk) != 0)
        return false;
    double bytes = (double)input->copied_bytes + (double)slab_cells(whole) * sizeof(double);
    return 4 * bytes < (double)disk.f_bavail * (double)disk.f_bsize &&
           (disk.f_type != TMPFS_MAGIC || bytes < MOST_COPIED_TO_MEMORY);
}

static void read_from_copy(Input *input, FileArray *array) {
    hdf5_let_go(array);
    memcpy(array->order, slab_order, sizeof array->order);
    array->temporary = binary_set_type(array, "f8") ? &input->copies : NULL;
    array->offset = input->copied_bytes;
    input->copied_bytes += slab_cells(&array->whole) * array->type.size;
}

static bool scan(Input *input, InputFile *file, Error *error) {
    FileArray *array = &file->array;
    const Slab *whole = &array->whole, step = scan_step(input, array);
    file->hashes = memory_allocate((size_t)slab_cells(&file->tiles), sizeof *file->hashes, error);
    SCOPED(memory_free) double *values = memory_allocate((size_t)slab_cells(&step), sizeof *values, error);
    SCOPED(memory_free)
    EntrySums *sums = memory_allocate((size_t)whole->count[ENTRY_AXIS], sizeof *sums, error);
    if (!file->hashes || !values || !sums || (array->hdf5 && !hdf5_expect(array, &step, error))) return false;
    bool copies = can_copy(input, whole, &step);
    for (Slab slab = {0}; slab_next(&slab, whole, step.count);) {
        if (stop_requested(input->request.stop)) return error_stopped(error);
        if (!array_read(array, &slab, values, error)) return false;
        int64_t place = input->copied_bytes + slab_offset(whole, slab.start) * (int64_t)sizeof *values;
        if (copies &&
            !disk_write_at(input->copies, values, (size_t)slab_cells(&slab) * sizeof *values, place)) {
            copies = false; // and the part that was copied must not keep the disk full
            if (ftruncate(input->copies, input->copied_bytes) != 0)
                return disk_fail(error, "shorten", "a temporary file");
        }
        if (!multiply(input, array, &slab, values, error)) return false;
        scan_slab(input, file, &slab, values, sums);
    }
    if (copies) read_from_copy(input, array);
    summarise_entries(file, sums, &input->summary);
    bool is_all =
        input->paths.gl_pathc == 1 && whole->count[ENTRY_AXIS] == 1 && slab_cells(&step) == slab_cells(whole);
    // A window of an image costs as much as all of it.
    bool is_cropped_image = array->format == FORMAT_PNG && slab_cells(&file->tiles) > 1;
    if (is_all && (slab_cells(whole) <= KEPT_CELLS || is_cropped_image)) input->kept = values, values = NULL;
    return true;
}

static bool add_file(Input *input, InputFile *file, Error *error) {
    InputSummary *summary = &input->summary;
    const int64_t *sizes = file->array.whole.count;
    if (!axes_find(&file->array, &input->request, error)) return false;
    for (int a = 0, dims = input->request.dims; a < dims; a++)
        input->tile[slab_axis(dims, a)] = dims > 1 ? input->request.shape[a] : sizes[ROW_AXIS];
    for (int b = 0; b < SLAB_AXES; b++)
        file->tiles.count[b] = (sizes[b] + input->tile[b] - 1) / input->tile[b];
    file->first_entry = summary->entries;
    summary->cells = input->tile[1] * input->tile[2] * input->tile[3];
    // An image's values are spread over a medium's range, so it must not hash like an array of them.
    summary->is_image = file->array.format == FORMAT_PNG;
    if (file == input->files) summary->content = HASH_START + summary->is_image;
    if (!scan(input, file, error)) return false;
    if (input->paths.gl_pathc > MAX_OPEN_FILES) hdf5_let_go(&file->array);
    return true;
}

static bool add_files(Input *input, Error *error) {
    const InputRequest *request = &input->request;
    if (!file_list_find(&input->paths, request->path, error)) return false;
    size_t count = input->paths.gl_pathc;
    if (request->dims == 1 && count > 1)
        return error_set(error, ERROR_USAGE, "%s stands for %zu files; a wavelet is one", request->path,
                         count);
    InputFile *files = input->files = memory_allocate(count, sizeof *files, error);
    if (!files) return false;
    for (size_t n = 0; n < count; n++) {
        if (stop_requested(request->stop)) return error_stopped(error);
        files[n].array.path = input->paths.gl_pathv[n];
        if (!array_open(&files[n].array, &files->array, request, error) ||
            (files->array.format != FORMAT_OTHER && !add_file(input, &files[n], error)))
            return false;
    }
    if (files->array.format != FORMAT_OTHER) return true;
    int64_t offset = 0;
    bool added = conversion_run(&input->converted, &input->paths, request, error);
    for (size_t n = 0; added && n < count; n++)
        added = conversion_next(&files[n].array, &input->converted, &offset, error) &&
                add_file(input, &files[n], error);
    return added;
}

Input *input_open(const InputRequest *request, InputSummary *summary, Error *error) {
    Input *input = memory_allocate(1, sizeof *input, error);
    if (!input) return NULL;
    *input = (Input){*request,
                     {.lowest = INFINITY, .highest = -INFINITY, .zero_entry = -1},
                     .tile = {1, 1, 1, 1},
                     .converted = -1,
                     .copies = -1};
    if (!add_files(input, error)) return input_close(input), NULL;
    *summary = input->summary;
    return input;
}

void input_close(Input *input) {
    if (!input) return;
    for (size_t n = 0; input->files && n < input->paths.gl_pathc; n++) {
        array_free(&input->files[n].array);
        free(input->files[n].hashes);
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
    size_t low = 0, high = input->paths.gl_pathc;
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
    size_t differences = 0, count = a->paths.gl_pathc;
    for (size_t n = 1; count == b->paths.gl_pathc && n < count; n++)
        differences += file_list_step(&a->paths, n) != file_list_step(&b->paths, n);
    // Names that mostly step differently do not count cases, as with vp1500.npy beside rho1000.npy.
    return differences > 0 && 2 * differences < count;
}

int64_t input_slack(const Input *input, int64_t entry, int axis) {
    int b = slab_axis(input->request.dims, axis);
    return file_of(input, entry)->array.whole.count[b] - input->tile[b];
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

static bool read_again(const Input *input, const InputFile *file, const Slab *slab, double *values,
                       Error *error) {
    bool is_sound =
        array_read(&file->array, slab, values, error) && multiply(input, &file->array, slab, values, error);
    for (Slab tile = {0}; is_sound && slab_next(&tile, slab, input->tile);)
        is_sound =
            digest_tile(&tile, slab, values).hash == *tile_hash(input, file, &tile) ||
            array_refuse(
                &file->array, error,
                "has changed since the config was read; restore it and run again, or start a new dataset");
    if (!is_sound) error->kind = ERROR_RUN; // it was sound when the config was read
    return is_sound;
}

bool input_read(const Input *input, int64_t entry, const int64_t *corner, double *values, Error *error) {
    const InputFile *file = file_of(input, entry);
    Slab window = {.start = {entry - file->first_entry}};
    memcpy(window.count, input->tile, sizeof window.count);
    for (int a = 0, dims = input->request.dims; a < dims; a++) window.start[slab_axis(dims, a)] = corner[a];
    if (input->kept) return slab_copy(&window, &file->array.whole, slab_order, input->kept, values), true;
    Slab slab = tiles_around(input, file, &window);
    if (slab_cells(&slab) == slab_cells(&window)) return read_again(input, file, &slab, values, error);
    SCOPED(memory_free) double *around = memory_allocate((size_t)slab_cells(&slab), sizeof *around, error);
    if (!around || !read_again(input, file, &slab, around, error)) return false;
    slab_copy(&window, &slab, slab_order, around, values);
    return true;
}
