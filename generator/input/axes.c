// Which of an array's axes counts its entries, and which are the grid's.
#include "generator/input/array.h"

#include <ctype.h>
#include <strings.h>

#define MAX_ARRAY_CELLS 1e15
enum { MAX_ROW_VALUES = 1 << 24 };

// ---- Names

static AxisName word_name(const char *word, size_t letters) {
    static const char *const words[][20] = {
        [NAMED_ENTRIES] = {"t", "time", "sample", "entry", "batch"},
        [NAMED_X] = {"x", "nx", "ix", "xdim", "xaxis", "xi", "i", "ni", "lon", "lons", "nlon", "rlon",
                     "longitude", "easting", "east", "west", "inline", "iline"},
        [NAMED_Y] = {"y", "ny", "iy", "ydim", "yaxis", "eta", "j", "nj", "lat", "lats", "nlat", "rlat",
                     "latitude", "northing", "north", "south", "crossline", "xline"},
        [NAMED_Z] = {"z", "nz", "iz", "zdim", "zaxis", "height", "altitude", "alt", "elevation", "level",
                     "lev", "nlev", "plev", "bottom"},
        [NAMED_DEPTH] = {"depth", "deptht", "depths", "down", "twt"}};
    for (int name = 0; name < COUNT_OF(words); name++)
        for (const char *const *known = words[name]; *known; known++)
            if (strlen(*known) == letters && strncasecmp(word, *known, letters) == 0) return (AxisName)name;
    // Ocean and weather models stagger their grids, and add a letter for each: xc, yt, zw.
    bool is_staggered = letters == 2 && strchr("xyzXYZ", word[0]) && strchr("cfghqtuvwCFGHQTUVW", word[1]);
    return is_staggered ? word_name(word, 1) : NAMED_NOTHING;
}

AxisName axis_name(const char *description) {
    AxisName name = NAMED_NOTHING;
    for (const char *word = description; *word;) {
        size_t letters = 0;
        while (isalpha((unsigned char)word[letters])) letters++;
        AxisName next = word_name(word, letters);
        if (name == NAMED_NOTHING || (name == NAMED_Z && next == NAMED_DEPTH)) name = next;
        word += letters ? letters : 1;
    }
    return name;
}

// ---- Fitting

// An array's axes that are longer than 1, and what they must fit. A position counts among these axes. A stack
// has one more of them than the grid has, which counts its entries.
typedef struct {
    FileArray *array;
    const InputRequest *request;
    int dims, count, axes[MAX_RANK];
    int64_t sizes[MAX_RANK];
    AxisName names[MAX_RANK];
} Fitting;

// One way to assign those axes to the entries and the grid.
typedef struct {
    int entries_at; // the position of a stack's entries
    bool reversed, by_names, cropped;
} AxisOrder;

static AxisOrder order_of(const Fitting *fitting, Transpose key) {
    bool by_file = key == TRANSPOSE_BY_FILE, last = key == TRANSPOSE_ALL || key == TRANSPOSE_ENTRIES_LAST;
    bool reversed =
        by_file ? fitting->array->is_reversed : key != TRANSPOSE_NONE && key != TRANSPOSE_ENTRIES_LAST;
    return (AxisOrder){last ? fitting->dims : 0, reversed, by_file, fitting->request->crop};
}

// Sorts the positions of the grid's axes by their names: depth first, then x, y and z. In a 2D grid z counts
// as depth. Axes without a name fill the places left.
static void sort_by_names(const Fitting *fitting, int *grid) {
    int dims = fitting->dims == 2 ? 2 : 3, sorted[] = {-1, -1, -1}, unnamed[3], unnamed_count = 0,
        has_depth = 0;
    AxisName first = dims == 2 ? NAMED_Z : NAMED_DEPTH;
    for (int a = 0; a < dims; a++) has_depth |= fitting->names[grid[a]] >= first;
    for (int a = 0; a < dims; a++) {
        AxisName name = fitting->names[grid[a]];
        int place = name >= first ? 0 : has_depth + (int)name - NAMED_X;
        *(name >= NAMED_X && place < dims && sorted[place] < 0 ? &sorted[place] : &unnamed[unnamed_count++]) =
            grid[a];
    }
    for (int a = dims - 1; a >= 0; a--)
        grid[a] = sorted[a] < 0 && unnamed_count ? unnamed[--unnamed_count] : sorted[a];
}

// Sets the array's `axes` for this order, and returns whether they suit the grid.
static bool fits(const Fitting *fitting, AxisOrder order) {
    int dims = fitting->dims, grid[3] = {0};
    bool is_stack = fitting->count == dims + 1, fit = is_stack || fitting->count == dims;
    if (is_stack) fitting->array->axes[ENTRY_AXIS] = fitting->axes[order.entries_at];
    for (int a = 0; a < dims; a++)
        grid[order.reversed ? dims - 1 - a : a] = a + (is_stack && a >= order.entries_at);
    if (order.by_names) sort_by_names(fitting, grid);
    for (int a = 0; a < dims; a++) {
        fitting->array->axes[slab_axis(dims, a)] = fitting->axes[grid[a]];
        int64_t spare = fitting->sizes[grid[a]] - fitting->request->shape[a];
        fit &= order.cropped ? spare >= 0 : spare == 0;
    }
    return fit;
}

// ---- Refusals

// Offers the values of "transpose" with which the array fits. A single entry has no axis to put last.
static Path offer_keys(const Fitting *fitting) {
    static const struct {
        const char *value, *axes[2]; // in 2D and in 3D
    } keys[] = {
        [TRANSPOSE_NONE] = {"false", {"entries, x, y", "entries, x, y, z"}},
        [TRANSPOSE_EACH] = {"\"each\"", {"entries, y, x", "entries, z, y, x"}},
        [TRANSPOSE_ALL] = {"\"all\"", {"y, x, entries", "z, y, x, entries"}},
        [TRANSPOSE_ENTRIES_LAST] = {"\"entries_last\"", {"x, y, entries", "x, y, z, entries"}},
    };
    bool is_stack = fitting->count > fitting->dims;
    Path offers = {0};
    for (Transpose key = TRANSPOSE_NONE; key < (is_stack ? TRANSPOSE_EITHER : TRANSPOSE_ALL); key++)
        if (fits(fitting, order_of(fitting, key)))
            offers = path_printf("%s%s to %s if it holds [%s]", offers.text,
                                 offers.text[0] ? ", or" : "set \"transpose\"",
                                 is_stack || key == TRANSPOSE_NONE ? keys[key].value : "true",
                                 keys[key].axes[fitting->dims == 3] + (is_stack ? 0 : strlen("entries, ")));
    return offers;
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
    Extent grid = {fitting->dims};
    for (int a = 0; a < grid.rank; a++) grid.sizes[a] = fitting->request->shape[a];
    bool is_named = false;
    for (int at = 0; at < fitting->count; at++) is_named |= fitting->names[at] >= NAMED_X;
    const char *remark = is_in_doubt                   ? ", so its entries may lie at either end"
                         : array->format == FORMAT_PNG ? " as [height, width]"
                         : array->is_reversed          ? ", which MATLAB shows in reverse"
                         : is_named                    ? ", whose axes go by their names, with depth first"
                                                       : "";
    Path offers = offer_keys(fitting);
    return array_refuse(array, error, "has shape %s%s, and grid.shape is %s; %s",
                        extent_label(&array->extent).text, remark, extent_label(&grid).text,
                        offers.text[0] ? offers.text : size_remedy(fitting));
}

// ---- Choosing

// The position that the names show to count a stack's entries, or -1.
static int named_entries(const Fitting *fitting) {
    int directions = 0, other = 0;
    for (int at = 0; at < fitting->count; at++) {
        if (fitting->names[at] == NAMED_ENTRIES) return at;
        directions += fitting->names[at] >= NAMED_X;
        if (fitting->names[at] < NAMED_X) other = at;
    }
    return directions == fitting->dims ? other : fitting->names[fitting->dims] >= NAMED_X ? 0 : -1;
}

// Whether the shape shows that one end counts the entries: a channel axis of length 1 lies beside it, or the
// next two sizes are equal and differ from it. `step` leads inwards from that end.
static bool shape_shows_entries(const Fitting *fitting, int end, int step) {
    const int64_t *size = &fitting->sizes[end];
    return fitting->axes[end + step] != fitting->axes[end] + step ||
           (size[step] == size[2 * step] && size[step] != size[0]);
}

static bool choose_axes(const Fitting *fitting, Error *error) {
    Transpose key = fitting->request->transpose;
    AxisOrder front = order_of(fitting, key), back = front;
    int last = back.entries_at = fitting->dims;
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
    Fitting fitting = {array, request, request->dims};
    for (int axis = 0; axis < array->extent.rank; axis++) {
        if (array->extent.sizes[axis] == 1) continue;
        fitting.sizes[fitting.count] = array->extent.sizes[axis];
        fitting.names[fitting.count] = array->names[axis];
        fitting.axes[fitting.count++] = axis;
    }
    double cells = extent_volume(&array->extent);
    if (cells == 0) return array_refuse(array, error, "has no entries; write at least one");
    if (cells < 0 || cells > MAX_ARRAY_CELLS)
        return array_refuse(array, error, "has more than %g values; save a part of it", MAX_ARRAY_CELLS);
    for (int b = 0; b < SLAB_AXES; b++) array->axes[b] = b == ROW_AXIS ? fitting.axes[0] : -1;
    if (request->dims == 1 && (fitting.count != 1 || cells > MAX_ROW_VALUES))
        return array_refuse(array, error, "has the shape %s; a wavelet is one row of 2 to %d values",
                            extent_label(&array->extent).text, MAX_ROW_VALUES);
    if (request->dims > 1 && !choose_axes(&fitting, error)) return false;
    // The axes that the array lacks count as its slowest.
    for (int n = -1, ordered = 0; n < array->extent.rank; n++)
        for (int b = 0; b < SLAB_AXES; b++) {
            if (array->axes[b] != (array->column_major && n >= 0 ? array->extent.rank - 1 - n : n)) continue;
            array->order[ordered++] = b;
            array->whole.count[b] = n < 0 ? 1 : array->extent.sizes[array->axes[b]];
        }
    return true;
}
