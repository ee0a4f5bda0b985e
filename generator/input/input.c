// An entry is cut into tiles of the grid's shape, so it is one tile unless it is to be cropped. Each tile has
// a hash, which lets a window be checked without reading the rest of a large array.
#include "generator/input/input.h"

#include "generator/base/hash.h"
#include "generator/input/axes.h"
#include "generator/input/file_list.h"
#include "generator/input/format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_CELLS = 1 << 20, SURVEY_CELLS = 1 << 22, MAX_OPEN_FILES = 16 };

typedef struct {
    Array array;
    Axes axes;
    int64_t first_entry; // among those of all files
    Block tiles;         // their numbers along each axis
    uint64_t *hashes;    // of each tile
} InputFile;

struct Input {
    glob_t paths;
    InputFile *files;
    size_t file_count;
    int dims;
    int64_t tile[BLOCK_AXES];
    double multiply;
    Text axes_doubt, fill_doubt;
    double *kept; // a small input's only entry, which every sample would otherwise decode again
};

// ---- Hashes

// Fingerprints rest on this, so it can never change. It takes whole words: byte order plays no part, and
// it keeps up with a disk.
static uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

// `values` are those of a block that holds the tile.
static uint64_t hash_tile(const Block *tile, const Block *block, const double *values) {
    uint64_t hash = HASH_START, bits = 0;
    for (Block row = {0}; block_next_row(&row, tile);) {
        const double *from = values + block_offset(block, row.start);
        for (int64_t i = 0; i < row.count[ROW_AXIS]; i++) {
            memcpy(&bits, &from[i], sizeof bits);
            hash = hash_word(hash, bits);
        }
    }
    return hash;
}

static uint64_t *tile_hash(const Input *input, const InputFile *file, const Block *tile) {
    int64_t numbers[BLOCK_AXES];
    for (int b = 0; b < BLOCK_AXES; b++) numbers[b] = tile->start[b] / input->tile[b];
    return file->hashes + block_offset(&file->tiles, numbers);
}

// ---- Values

static Label label_cell(const Input *input, const int64_t *place) {
    Text text = {0};
    Extent cell = {input->dims};
    Label label = {""};
    for (int a = 0; a < input->dims; a++) cell.sizes[a] = place[block_axis(input->dims, a)];
    extent_print(&text, &cell);
    strncat(label.text, text_get(&text), sizeof label.text - 1);
    text_free(&text);
    return label;
}

// `marker` is what declares the number missing, or NULL for one that is not finite.
static bool refuse_value(const Input *input, const InputFile *file, const Block *block, int64_t offset,
                         double number, const char *marker, Error *error) {
    int64_t place[BLOCK_AXES];
    block_place(block, offset, place);
    const char *name = array_name(&file->array);
    long long entry = place[ENTRY_AXIS];
    Label cell = label_cell(input, place);
    if (marker)
        return error_set(error, ERROR_USAGE,
                         "%s holds %.9g in entry %lld, at cell %s, which %s marks as missing; fill in such "
                         "values, or set \"missing\" to \"keep\" if they are meant",
                         name, number, entry, cell.text, marker);
    if (isfinite(number))
        return error_set(error, ERROR_USAGE,
                         "%s holds %g in entry %lld, at cell %s, which overflows; lower \"multiply\"", name,
                         number, entry, cell.text);
    return error_set(error, ERROR_USAGE,
                     "%s holds %s in entry %lld, at cell %s; every value must be finite, so replace it (for "
                     "example with numpy.nan_to_num)",
                     name, isnan(number) ? "NaN" : "infinity", entry, cell.text);
}

static bool load(const Input *input, const InputFile *file, const Block *block, double *values,
                 Error *error) {
    if (!axes_read(&file->axes, &file->array, block, values, error)) return false;
    const Packing *packing = file->array.packing;
    for (int64_t i = 0, cells = block_cells(block); i < cells; i++) {
        const char *marker = packing ? packing_unpack(packing, &values[i]) : NULL;
        double value = values[i] * input->multiply + 0.0; // -0 and 0 are the same content
        if (marker || !isfinite(value)) return refuse_value(input, file, block, i, values[i], marker, error);
        values[i] = value;
    }
    return true;
}

static bool check_gap(const Input *input, const InputFile *file, Error *error) {
    const Array *array = &file->array;
    if (!array->gap_cause.length) return true;
    int64_t place[BLOCK_AXES];
    for (int b = 0; b < BLOCK_AXES; b++) place[b] = file->axes.of[b] < 0 ? 0 : array->gap[file->axes.of[b]];
    return error_set(error, ERROR_USAGE,
                     "%s has no data in entry %lld, at cell %s, since %s; complete the file, or set "
                     "\"missing\" to \"keep\" to take what HDF5 gives there",
                     array_name(array), (long long)place[ENTRY_AXIS], label_cell(input, place).text,
                     array->gap_cause.bytes);
}

// ---- Checking and hashing every value, on opening

typedef struct {
    bool is_filled;      // with anything but zeros
    double rises, bends; // the sums of its squared first and second differences, along every axis
} EntryTally;

static void add_differences(const Block *block, const double *values, EntryTally *tally) {
    int64_t cells = block_cells(block) / block->count[ENTRY_AXIS], stride = 1;
    double rises = 0, bends = 0;
    for (int a = ROW_AXIS; a > ENTRY_AXIS; stride *= block->count[a--])
        for (int64_t line = 0; line < cells; line += stride * block->count[a])
            for (int64_t at = line + stride; at < line + stride * (block->count[a] - 1); at++) {
                double rise = values[at + stride] - values[at],
                       bend = rise - (values[at] - values[at - stride]);
                rises += rise * rise;
                bends += bend * bend;
            }
    tally->rises += rises;
    tally->bends += bends;
}

static void survey_block(const Input *input, InputFile *file, const Block *block, const double *values,
                         EntryTally *tallies, InputSummary *summary) {
    for (Block tile = {0}; block_next(&tile, block, input->tile);)
        *tile_hash(input, file, &tile) = hash_tile(&tile, block, values);
    int64_t cells = block_cells(block) / block->count[ENTRY_AXIS];
    for (int64_t e = 0; e < block->count[ENTRY_AXIS]; e++, values += cells) {
        int64_t entry = block->start[ENTRY_AXIS] + e;
        double lowest = INFINITY, highest = -INFINITY;
        for (int64_t i = 0; i < cells; i++) {
            if (values[i] < lowest) lowest = values[i];
            if (values[i] > highest) highest = values[i];
        }
        tallies[entry].is_filled |= lowest != 0 || highest != 0;
        add_differences(block, values, &tallies[entry]);
        if (lowest < summary->lowest) summary->lowest_entry = file->first_entry + entry;
        summary->lowest = fmin(summary->lowest, lowest);
        summary->highest = fmax(summary->highest, highest);
    }
}

static void look_for_background(Input *input, const InputFile *file, const Block *block,
                                const double *values) {
    const Packing *packing = file->array.packing;
    if (!packing || !packing->background.source || input->fill_doubt.length) return;
    double stored = packing->background.number,
           value = (stored * packing->scale + packing->offset) * input->multiply;
    int64_t at = 0, cells = block_cells(block), place[BLOCK_AXES];
    while (at < cells && values[at] != value) at++;
    if (at == cells) return;
    block_place(block, at, place);
    text_printf(&input->fill_doubt,
                "%s holds %s, %.9g, in entry %lld, at cell %s, as it would if that was never written; "
                "complete the file, or set \"missing\" to \"keep\" if that is meant",
                array_name(&file->array), packing->background.source, stored, (long long)place[ENTRY_AXIS],
                label_cell(input, place).text);
}

static void summarise_entries(const InputFile *file, const EntryTally *tallies, InputSummary *summary) {
    const uint64_t *hash = file->hashes;
    int64_t entries = file->tiles.count[ENTRY_AXIS], tiles = block_cells(&file->tiles) / entries;
    for (int64_t entry = 0; entry < entries; entry++, summary->entries++) {
        for (int b = ENTRY_AXIS + 1; tiles > 1 && b < BLOCK_AXES; b++) {
            summary->content = hash_word(summary->content, (uint64_t)file->axes.whole.count[b]);
            summary->shapes = hash_word(summary->shapes, (uint64_t)file->axes.whole.count[b]);
        }
        for (int64_t t = 0; t < tiles; t++) summary->content = hash_word(summary->content, *hash++);
        const EntryTally *tally = &tallies[entry];
        if (!tally->is_filled && summary->zero_entry < 0) summary->zero_entry = summary->entries;
        if (tally->bends > summary->roughness * tally->rises) {
            summary->roughness = tally->bends / tally->rises;
            summary->roughest_entry = summary->entries;
        }
    }
}

// As much as is worth reading at once: a tile of a large entry, a whole entry, or several scattered ones.
static Block survey_step(const Input *input, const InputFile *file) {
    Block step = file->axes.whole;
    int64_t entries = step.count[ENTRY_AXIS], fitting = SURVEY_CELLS / (block_cells(&step) / entries);
    step.count[ENTRY_AXIS] = 1;
    if (fitting == 0 && !file->array.is_image)
        memcpy(step.count, input->tile, sizeof step.count);
    else if (fitting > 0 && axes_scatter_entries(&file->axes, &file->array))
        step.count[ENTRY_AXIS] = fitting < entries ? fitting : entries;
    return step;
}

static bool survey(Input *input, InputFile *file, InputSummary *summary, Error *error) {
    const Block *whole = &file->axes.whole, step = survey_step(input, file);
    file->first_entry = summary->entries;
    for (int b = 0; b < BLOCK_AXES; b++)
        file->tiles.count[b] = (whole->count[b] + input->tile[b] - 1) / input->tile[b];
    file->hashes = calloc((size_t)block_cells(&file->tiles), sizeof *file->hashes);
    double *values = calloc((size_t)block_cells(&step), sizeof *values);
    EntryTally *tallies = calloc((size_t)whole->count[ENTRY_AXIS], sizeof *tallies);
    bool sound = ((file->hashes && values && tallies) || error_no_memory(error)) &&
                 axes_expect(&file->axes, &file->array, step.count, error);
    for (Block block = {0}; sound && block_next(&block, whole, step.count);) {
        sound = load(input, file, &block, values, error);
        if (sound) survey_block(input, file, &block, values, tallies, summary);
        if (sound) look_for_background(input, file, &block, values);
    }
    if (sound) summarise_entries(file, tallies, summary);
    bool is_all =
        input->file_count == 1 && whole->count[ENTRY_AXIS] == 1 && block_cells(&step) == block_cells(whole);
    // A window of an image costs as much as all of it.
    bool is_cropped_image = file->array.is_image && block_cells(&file->tiles) > 1;
    if (is_all && (block_cells(whole) <= KEPT_CELLS || is_cropped_image))
        input->kept = values;
    else
        free(values);
    free(tallies);
    return sound;
}

static bool add_file(Input *input, size_t number, FileFormat expected, const InputRequest *request,
                     InputSummary *summary, Error *error) {
    InputFile *file = &input->files[number];
    Array *array = &file->array;
    FileFormat format = expected;
    array->path = input->paths.gl_pathv[number];
    if (number > 0 && !format_detect(array->path, request, &format, error)) return false;
    if (format != expected)
        return error_set(error, ERROR_USAGE, "%s is %s, but %s is %s; narrow the pattern to one kind of file",
                         input->paths.gl_pathv[0], format_name(expected), array->path, format_name(format));
    if (!format_open(format, array, request, error) || !axes_find(&file->axes, array, request, error) ||
        !check_gap(input, file, error) || !survey(input, file, summary, error))
        return false;
    if (!input->axes_doubt.length) axes_describe_doubt(&file->axes, array, request, &input->axes_doubt);
    if (input->file_count > MAX_OPEN_FILES && array->format->close_file) array->format->close_file(array);
    return (!input->axes_doubt.failed && !input->fill_doubt.failed) || error_no_memory(error);
}

static bool add_files(Input *input, const InputRequest *request, InputSummary *summary, Error *error) {
    FileFormat format = FORMAT_OTHER;
    if (!file_list_find(&input->paths, request->path, error)) return false;
    if (!format_detect(input->paths.gl_pathv[0], request, &format, error)) return false;
    // Images are always sorted by number: another order would change existing datasets.
    if (format != FORMAT_PNG) {
        file_list_sort(&input->paths, ORDER_OF_NUMBERS);
        if (!format_detect(input->paths.gl_pathv[0], request, &format, error)) return false;
    }
    input->files = calloc(input->paths.gl_pathc, sizeof *input->files);
    if (!input->files) return error_no_memory(error);
    input->file_count = input->paths.gl_pathc;
    bool is_image =
        format == FORMAT_PNG; // in a medium, brightness means something else than an array's values
    *summary = (InputSummary){.lowest = INFINITY,
                              .highest = -INFINITY,
                              .zero_entry = -1,
                              .content = HASH_START + is_image,
                              .is_image = is_image};
    for (size_t number = 0; number < input->file_count; number++)
        if (!add_file(input, number, format, request, summary, error)) return false;
    if (input->axes_doubt.length) summary->axes_doubt = input->axes_doubt.bytes;
    if (input->fill_doubt.length) summary->fill_doubt = input->fill_doubt.bytes;
    return true;
}

Input *input_open(const InputRequest *request, InputSummary *summary, Error *error) {
    Input *input = malloc(sizeof *input);
    if (!input) return (void)error_no_memory(error), NULL;
    *input = (Input){.dims = request->dims, .tile = {1, 1, 1, 1}, .multiply = request->multiply};
    for (int a = 0; a < input->dims; a++) input->tile[block_axis(input->dims, a)] = request->shape[a];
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
    text_free(&input->axes_doubt);
    text_free(&input->fill_doubt);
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
    int64_t tiles = block_cells(&file->tiles) / file->tiles.count[ENTRY_AXIS];
    const uint64_t *hashes = file->hashes + (entry - file->first_entry) * tiles;
    uint64_t hash = HASH_START;
    for (int b = ENTRY_AXIS + 1; b < BLOCK_AXES; b++)
        hash = hash_word(hash, (uint64_t)file->axes.whole.count[b]);
    for (int64_t t = 0; t < tiles; t++) hash = hash_word(hash, hashes[t]);
    return hash;
}

int64_t input_slack(const Input *input, int64_t entry, int axis) {
    int b = block_axis(input->dims, axis);
    return file_of(input, entry)->axes.whole.count[b] - input->tile[b];
}

static void copy_window(const Block *window, const Block *block, const double *from, double *to) {
    for (Block row = {0}; block_next_row(&row, window); to += row.count[ROW_AXIS])
        memcpy(to, from + block_offset(block, row.start), (size_t)row.count[ROW_AXIS] * sizeof *to);
}

static Block tiles_around(const Input *input, const InputFile *file, const Block *window) {
    Block block = *window;
    for (int b = 0; b < BLOCK_AXES; b++) {
        int64_t into_tile = window->start[b] % input->tile[b];
        if (into_tile == 0) continue;
        block.start[b] -= into_tile;
        int64_t left = file->axes.whole.count[b] - block.start[b];
        block.count[b] = left < 2 * input->tile[b] ? left : 2 * input->tile[b];
    }
    return block;
}

static bool load_again(const Input *input, const InputFile *file, const Block *block, double *values,
                       Error *error) {
    if (!load(input, file, block, values, error)) {
        error->kind = ERROR_RUN; // it was sound when the config was read
        return false;
    }
    for (Block tile = {0}; block_next(&tile, block, input->tile);)
        if (hash_tile(&tile, block, values) != *tile_hash(input, file, &tile))
            return error_set(
                error, ERROR_RUN,
                "%s has changed since the config was read; restore it and run again, or start a new dataset",
                array_name(&file->array));
    return true;
}

bool input_read(const Input *input, int64_t entry, const int64_t *corner, double *values, Error *error) {
    const InputFile *file = file_of(input, entry);
    Block window = {.start = {entry - file->first_entry}};
    memcpy(window.count, input->tile, sizeof window.count);
    for (int a = 0; a < input->dims; a++) window.start[block_axis(input->dims, a)] = corner[a];
    if (input->kept) {
        copy_window(&window, &file->axes.whole, input->kept, values);
        return true;
    }
    Block block = tiles_around(input, file, &window);
    if (block_cells(&block) == block_cells(&window)) return load_again(input, file, &block, values, error);
    double *around = calloc((size_t)block_cells(&block), sizeof *around);
    bool read = around ? load_again(input, file, &block, around, error) : error_no_memory(error);
    if (read) copy_window(&window, &block, around, values);
    free(around);
    return read;
}
