// Which of an array's axes counts its entries, and which are the grid's.
#include "generator/input/array.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_ARRAY_CELLS 1e15
enum { MAX_ROW_VALUES = 1 << 24 };

// ---- Names

static AxisMeaning word_meaning(const char *word, size_t letters) {
    static const char *const words[][20] = {
        [AXIS_ENTRIES] = {"t", "time", "sample", "entry", "batch"},
        [AXIS_X] = {"x", "nx", "ix", "xdim", "xaxis", "xi", "i", "ni", "lon", "lons", "nlon", "rlon",
                    "longitude", "easting", "east", "west", "inline", "iline"},
        [AXIS_Y] = {"y", "ny", "iy", "ydim", "yaxis", "eta", "j", "nj", "lat", "lats", "nlat", "rlat",
                    "latitude", "northing", "north", "south", "crossline", "xline"},
        [AXIS_Z] = {"z", "nz", "iz", "zdim", "zaxis", "height", "altitude", "alt", "elevation", "level",
                    "lev", "nlev", "plev", "bottom"},
        [AXIS_DEPTH] = {"depth", "deptht", "depths", "down", "twt"}};
    for (int meaning = 0; meaning < COUNT_OF(words); meaning++)
        for (const char *const *known = words[meaning]; *known; known++)
            if (strlen(*known) == letters && strncasecmp(word, *known, letters) == 0)
                return (AxisMeaning)meaning;
    // Ocean and weather models stagger their grids, and add a letter for each: xc, yt, zw.
    bool is_staggered = letters == 2 && strchr("xyzXYZ", word[0]) && strchr("cfghqtuvwCFGHQTUVW", word[1]);
    return is_staggered ? word_meaning(word, 1) : AXIS_UNKNOWN;
}

AxisMeaning axis_meaning(const char *description) {
    AxisMeaning meaning = AXIS_UNKNOWN;
    for (const char *word = description; *word;) {
        size_t letters = 0;
        while (isalpha((unsigned char)word[letters])) letters++;
        AxisMeaning next = word_meaning(word, letters);
        if (meaning == AXIS_UNKNOWN || (meaning == AXIS_Z && next == AXIS_DEPTH)) meaning = next;
        word += letters ? letters : 1;
    }
    return meaning;
}

// ---- Fitting

// An array's axes that are longer than 1, and what they must fit.
typedef struct {
    FileArray *array;
    const InputRequest *request;
    int axes[MAX_RANK], count;
} Fitting;

// One way to take them.
typedef struct {
    int entries_at; // the position among them of the one that counts the entries, if they have one to spare
    bool reversed, by_names, cropped;
} AxisOrder;

static AxisMeaning meaning_at(const Fitting *fitting, int position) {
    return fitting->array->meanings[fitting->axes[position]];
}

static int64_t size_at(const Fitting *fitting, int position) {
    return fitting->array->extent.sizes[fitting->axes[position]];
}

// Depth comes first, as z does in a 2D grid, and x, y and z follow. Axes without a name fill the places left.
static void order_by_names(const FileArray *array, int *grid, bool is_2d) {
    int dims = is_2d ? 2 : 3;
    int ordered[] = {-1, -1, -1}, unnamed[3], unnamed_count = 0, has_depth = 0;
    AxisMeaning first = is_2d ? AXIS_Z : AXIS_DEPTH;
    for (int a = 0; a < dims; a++) has_depth |= array->meanings[grid[a]] >= first;
    for (int a = 0; a < dims; a++) {
        AxisMeaning meaning = array->meanings[grid[a]];
        int place = meaning >= first ? 0 : has_depth + (int)meaning - AXIS_X;
        if (meaning >= AXIS_X && place < dims && ordered[place] < 0)
            ordered[place] = grid[a];
        else
            unnamed[unnamed_count++] = grid[a];
    }
    for (int a = dims - 1; a >= 0; a--)
        grid[a] = ordered[a] < 0 && unnamed_count ? unnamed[--unnamed_count] : ordered[a];
}

// Sets the array's `axes` for this order, and returns whether they suit the grid.
static bool fits(const Fitting *fitting, AxisOrder order) {
    const InputRequest *request = fitting->request;
    FileArray *array = fitting->array;
    const int64_t *sizes = array->extent.sizes;
    int dims = request->dims, grid[3] = {0};
    if (fitting->count < dims || fitting->count > dims + 1) return false;
    bool is_stack = fitting->count > dims, fit = true;
    if (is_stack) array->axes[ENTRY_AXIS] = fitting->axes[order.entries_at];
    for (int a = 0; a < dims; a++)
        grid[order.reversed ? dims - 1 - a : a] = fitting->axes[a + (is_stack && a >= order.entries_at)];
    if (order.by_names) order_by_names(fitting->array, grid, dims == 2);
    for (int a = 0; a < dims; a++) {
        array->axes[slab_axis(dims, a)] = grid[a];
        fit &= order.cropped ? sizes[grid[a]] >= request->shape[a] : sizes[grid[a]] == request->shape[a];
    }
    return fit;
}

static AxisOrder order_of(const Fitting *fitting, Transpose key) {
    bool by_file = key == TRANSPOSE_BY_FILE, last = key == TRANSPOSE_ALL || key == TRANSPOSE_ENTRIES_LAST;
    bool reversed =
        by_file ? fitting->array->is_reversed : key != TRANSPOSE_NONE && key != TRANSPOSE_ENTRIES_LAST;
    return (AxisOrder){last ? fitting->request->dims : 0, reversed, by_file, fitting->request->crop};
}

// ---- Refusals

// Offers the values of "transpose" with which the array fits. A single entry has no axis to put last.
static void offer_keys(const Fitting *fitting, Text *text) {
    static const struct {
        const char *value, *axes[2]; // in 2D and in 3D
    } offers[] = {
        [TRANSPOSE_NONE] = {"false", {"entries, x, y", "entries, x, y, z"}},
        [TRANSPOSE_EACH] = {"\"each\"", {"entries, y, x", "entries, z, y, x"}},
        [TRANSPOSE_ALL] = {"\"all\"", {"y, x, entries", "z, y, x, entries"}},
        [TRANSPOSE_ENTRIES_LAST] = {"\"entries_last\"", {"x, y, entries", "x, y, z, entries"}},
    };
    int dims = fitting->request->dims;
    bool is_stack = fitting->count > dims;
    for (Transpose key = TRANSPOSE_NONE; key < (is_stack ? TRANSPOSE_EITHER : TRANSPOSE_ALL); key++) {
        if (!fits(fitting, order_of(fitting, key))) continue;
        text_printf(text, "%s to %s if it holds [%s]", text->length ? ", or" : "set \"transpose\"",
                    is_stack || key == TRANSPOSE_NONE ? offers[key].value : "true",
                    offers[key].axes[dims == 3] + (is_stack ? 0 : strlen("entries, ")));
    }
}

// For an array that no value of "transpose" makes fit.
static const char *size_remedy(const Fitting *fitting) {
    const InputRequest *request = fitting->request;
    bool is_image = fitting->array->format == FORMAT_PNG;
    if (!is_image && (fitting->count < request->dims || fitting->count > request->dims + 1))
        return "it needs the grid's axes, and at most one more in front";
    if (request->crop) return "\"crop\" needs at least the grid's size on every axis";
    AxisOrder front = order_of(fitting, request->transpose), back = order_of(fitting, TRANSPOSE_ENTRIES_LAST);
    front.cropped = back.cropped = true;
    if (fits(fitting, front) || fits(fitting, back))
        return "resample it, change grid.shape, or set \"crop\" to \"random\" to take windows of it";
    return is_image ? "resize the image, or change grid.shape" : "resample the array, or change grid.shape";
}

static bool refuse_shape(const Fitting *fitting, bool is_in_doubt, Error *error) {
    const FileArray *array = fitting->array;
    Extent grid = {fitting->request->dims};
    for (int a = 0; a < grid.rank; a++) grid.sizes[a] = fitting->request->shape[a];
    bool is_named = false;
    for (int at = 0; at < fitting->count; at++) is_named |= meaning_at(fitting, at) >= AXIS_X;
    const char *remark = is_in_doubt                   ? ", so its entries may lie at either end"
                         : array->format == FORMAT_PNG ? " as [height, width]"
                         : array->is_reversed          ? ", which MATLAB shows in reverse"
                         : is_named                    ? ", whose axes go by their names, with depth first"
                                                       : "";
    Text offers = {0};
    offer_keys(fitting, &offers);
    error_write(error, ERROR_USAGE, "%s has shape %s%s, and grid.shape is %s; %s", array_name(array),
                extent_label(&array->extent).text, remark, extent_label(&grid).text,
                offers.length ? offers.bytes : size_remedy(fitting));
    text_free(&offers);
    return false;
}

// ---- Choosing

// The position of the axis that the names show to count the entries, or -1.
static int named_entries(const Fitting *fitting) {
    int directions = 0, other = 0;
    for (int at = 0; at < fitting->count; at++) {
        if (meaning_at(fitting, at) == AXIS_ENTRIES) return at;
        directions += meaning_at(fitting, at) >= AXIS_X;
        if (meaning_at(fitting, at) < AXIS_X) other = at;
    }
    if (directions == fitting->count - 1) return other;
    return meaning_at(fitting, fitting->count - 1) >= AXIS_X ? 0 : -1;
}

// Whether the shape shows that one end counts the entries: a channel axis of length 1 lies beside it, or the
// next two sizes are equal and differ from it. `step` leads inwards from that end.
static bool shape_shows_entries(const Fitting *fitting, int end, int step) {
    return fitting->axes[end + step] != fitting->axes[end] + step ||
           (size_at(fitting, end + step) == size_at(fitting, end + 2 * step) &&
            size_at(fitting, end + step) != size_at(fitting, end));
}

static bool choose_axes(const Fitting *fitting, Error *error) {
    Transpose key = fitting->request->transpose;
    AxisOrder front = order_of(fitting, key), back = front;
    int last = back.entries_at = fitting->request->dims;
    bool is_undecided = fitting->count == last + 1 && (key == TRANSPOSE_BY_FILE || key == TRANSPOSE_EITHER);
    int named = is_undecided ? named_entries(fitting) : -1;
    if (named >= 0) front.entries_at = named;
    if (!is_undecided || named >= 0 || !fits(fitting, back))
        return fits(fitting, front) || refuse_shape(fitting, false, error);
    // With NumPy's formats a last axis may hold colours or components, so it is not taken for the entries.
    bool may_be_back = key == TRANSPOSE_EITHER || fitting->array->stacks_any_way;
    if (!fits(fitting, front)) return may_be_back ? fits(fitting, back) : refuse_shape(fitting, false, error);
    bool is_front = shape_shows_entries(fitting, 0, 1);
    bool is_back = may_be_back && shape_shows_entries(fitting, last, -1);
    return is_front != is_back ? fits(fitting, is_front ? front : back) : refuse_shape(fitting, true, error);
}

bool axes_find(FileArray *array, const InputRequest *request, Error *error) {
    Fitting fitting = {array, request};
    for (int axis = 0; axis < array->extent.rank; axis++)
        if (array->extent.sizes[axis] != 1) fitting.axes[fitting.count++] = axis;
    double cells = extent_volume(&array->extent);
    if (cells == 0)
        return error_set(error, ERROR_USAGE, "%s has no entries; write at least one", array_name(array));
    if (cells < 0 || cells > MAX_ARRAY_CELLS)
        return error_set(error, ERROR_USAGE, "%s has more than %g values; save a part of it",
                         array_name(array), MAX_ARRAY_CELLS);
    for (int b = 0; b < SLAB_AXES; b++) array->axes[b] = b == ROW_AXIS ? fitting.axes[0] : -1;
    if (request->dims == 1 && (fitting.count != 1 || cells > MAX_ROW_VALUES))
        return error_set(error, ERROR_USAGE, "%s has the shape %s; a wavelet is one row of 2 to %d values",
                         array_name(array), extent_label(&array->extent).text, MAX_ROW_VALUES);
    if (request->dims > 1 && !choose_axes(&fitting, error)) return false;
    for (int b = 0; b < SLAB_AXES; b++)
        array->whole.count[b] = array->axes[b] < 0 ? 1 : array->extent.sizes[array->axes[b]];
    return true;
}

// ---- Reading

bool axes_scatter_entries(const FileArray *array) {
    return array->axes[ENTRY_AXIS] >= 0 &&
           (array->axes[ENTRY_AXIS] > array->axes[ROW_AXIS]) != array->column_major;
}

void axes_spread(const FileArray *array, const int64_t *numbers, int64_t elsewhere,
                 int64_t result[MAX_RANK]) {
    for (int axis = 0; axis < MAX_RANK; axis++) result[axis] = elsewhere;
    for (int b = 0; b < SLAB_AXES; b++)
        if (array->axes[b] >= 0) result[array->axes[b]] = numbers[b];
}

// How far apart neighbours along each of the slab's axes lie in what the array gives. Returns whether that
// is the slab's own order.
static bool find_strides(const FileArray *array, const Slab *slab, int64_t *strides) {
    bool in_order = true;
    int64_t own = 1;
    for (int b = ROW_AXIS; b >= 0; own *= slab->count[b--]) {
        strides[b] = 1;
        for (int other = 0; other < SLAB_AXES; other++)
            if (other != b && (array->axes[other] > array->axes[b]) != array->column_major)
                strides[b] *= slab->count[other];
        in_order &= slab->count[b] == 1 || strides[b] == own;
    }
    return in_order;
}

bool axes_read(const FileArray *array, const Slab *slab, double *values, Error *error) {
    int64_t start[MAX_RANK], count[MAX_RANK], strides[SLAB_AXES];
    axes_spread(array, slab->start, 0, start);
    axes_spread(array, slab->count, 1, count);
    if (find_strides(array, slab, strides)) return array->read(array, start, count, values, error);
    double *stored = calloc((size_t)slab_cells(slab), sizeof *stored);
    bool read = stored ? array->read(array, start, count, stored, error) : error_no_memory(error);
    for (Slab row = {0}; read && slab_next_row(&row, slab);) {
        const double *from = stored;
        for (int b = 0; b < ROW_AXIS; b++) from += (row.start[b] - slab->start[b]) * strides[b];
        for (int64_t i = 0; i < row.count[ROW_AXIS]; i++) *values++ = from[i * strides[ROW_AXIS]];
    }
    free(stored);
    return read;
}
