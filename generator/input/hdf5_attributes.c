#include "generator/input/hdf5_attributes.h"

#include <hdf5_hl.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

// An attribute's numbers may use all markers but two, which are kept for the fill values.
enum { MAX_NUMBERS = MAX_MARKERS - 2, MAX_TEXT = 256 };

// ---- Attributes

// All that is needed of one. It is zero if the object has no such attribute.
typedef struct {
    int count; // of its values, or of the numbers in its text
    bool are_floats;
    bool is_word; // it is text that holds no number, such as "none"
    bool is_odd;  // it is neither text nor a few numbers
    char text[MAX_TEXT + 1];
    double numbers[MAX_NUMBERS];
} Attribute;

static void read_text(hid_t id, hid_t type, int count, int index, char *text) {
    union {
        char *pointers[MAX_RANK], fixed[MAX_RANK * MAX_TEXT];
    } read = {0};
    if (count > MAX_RANK || H5Tget_size(type) > MAX_TEXT || H5Aread(id, type, &read) < 0) return;
    bool is_variable = H5Tis_variable_str(type) > 0;
    size_t size = is_variable ? MAX_TEXT : H5Tget_size(type);
    const char *string = is_variable ? read.pointers[index] : read.fixed + (size_t)index * size;
    if (string) memcpy(text, string, strnlen(string, size));
    for (int i = 0; is_variable && i < count; i++) (void)H5free_memory(read.pointers[i]);
}

// Of several strings, it takes the one with this index. Some converters write even numbers as text.
static Attribute read_attribute(hid_t object, const char *name, int index) {
    if (H5Aexists(object, name) <= 0) return (Attribute){0};
    SCOPED_ID id = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(id), space = H5Aget_space(id);
    int count = (int)fmin((double)H5Sget_simple_extent_npoints(space), INT_MAX);
    Attribute found = {count, H5Tget_class(type) == H5T_FLOAT};
    if (H5Tget_class(type) != H5T_STRING) {
        found.is_odd = count && (count < 0 || count > MAX_NUMBERS || H5Tget_class(type) == H5T_VLEN ||
                                 H5Aread(id, H5T_NATIVE_DOUBLE, found.numbers) < 0);
        return found;
    }
    read_text(id, type, count, index, found.text);
    char *at = found.text, *end = NULL;
    for (found.count = 0; *at && found.count < MAX_NUMBERS; at = end + strspn(end, " ,")) {
        found.numbers[found.count++] = strtod(at, &end);
        if (end == at) break;
    }
    if (*at) found.is_word = true, found.count = 0;
    return found;
}

// ---- Packing

static double reinterpret(const Packing *packing, double stored) {
    if (stored < packing->lowest) return stored + packing->span;
    return stored >= packing->lowest + packing->span ? stored - packing->span : stored;
}

static const char *broken_limit(const Packing *packing, double number) {
    if (number < packing->valid_min.number) return packing->valid_min.source;
    return number > packing->valid_max.number ? packing->valid_max.source : NULL;
}

const char *packing_unpack(const Packing *packing, double *number) {
    double stored = reinterpret(packing, *number), value = stored * packing->scale + packing->offset;
    for (int i = 0; i < packing->missing_count; i++)
        if (stored == packing->missing[i].number) return packing->missing[i].source;
    const char *limit = broken_limit(packing, stored);
    if (limit && (!packing->limits_may_be_unpacked || broken_limit(packing, value))) return limit;
    *number = value;
    return NULL;
}

// Those from FILL on mark missing values.
enum { SCALE, OFFSET, FILL, MISSING, LOWEST, HIGHEST, RANGE, RULE_COUNT };
static const struct {
    const char *name, *form;
    int count; // of the numbers that it must have; 0 for any
} rules[RULE_COUNT] = {
    {"scale_factor", "one finite number", 1}, {"add_offset", "one finite number", 1},
    {"_FillValue", "one number", 1},          {"missing_value", "a number, or a few"},
    {"valid_min", "a number, or a few"},      {"valid_max", "a number, or a few"},
    {"valid_range", "two numbers", 2},
};

// The number as the array would hold it: 1e20 in float32 is not the 1e20 of a float64 attribute.
static Marker as_stored(const Packing *packing, hid_t type, double number, const char *source) {
    double buffer[4] = {number}; // conversion is in place, and the stored type may be the wider one
    if (H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) <= sizeof buffer &&
        H5Tconvert(H5T_NATIVE_DOUBLE, type, 1, buffer, NULL, H5P_DEFAULT) >= 0 &&
        H5Tconvert(type, H5T_NATIVE_DOUBLE, 1, buffer, NULL, H5P_DEFAULT) >= 0)
        number = buffer[0];
    return (Marker){reinterpret(packing, number), source};
}

static void set_markers(Packing *packing, hid_t dataset, hid_t type, const Attribute *found) {
    bool is_float = H5Tget_class(type) == H5T_FLOAT;
    Marker *next = packing->missing;
    // HDF5's own fill value stands where nothing was written, and netCDF puts its default there. But zero is
    // common among real values, and so are all 256 of a byte.
    SCOPED_ID layout = H5Dget_create_plist(dataset);
    double fill = 0;
    if (found[FILL].count)
        *next++ = as_stored(packing, type, found[FILL].numbers[0], "its _FillValue");
    else if (H5Pget_fill_value(layout, H5T_NATIVE_DOUBLE, &fill) >= 0 && fill != 0 && H5Tget_size(type) > 1)
        *next++ = as_stored(packing, type, fill, "its fill value");
    for (int i = 0; i < found[MISSING].count; i++)
        *next++ = as_stored(packing, type, found[MISSING].numbers[i], "its missing_value");
    // netCDF's default fill value, 9.97e36, is never real data, and stays in a file that has lost its
    // attributes.
    if (is_float) *next++ = as_stored(packing, type, 0x1.ep122, "netCDF's default fill value");
    packing->missing_count = (int)(next - packing->missing);
    static const char *const sources[] = {"its valid_min", "its valid_max", "its valid_range"};
    for (int r = LOWEST; r <= RANGE; r++) {
        const double *limits = found[r].numbers;
        if (!found[r].count) continue;
        if (r != HIGHEST) packing->valid_min = as_stored(packing, type, limits[0], sources[r - LOWEST]);
        if (r != LOWEST)
            packing->valid_max = as_stored(packing, type, limits[r == RANGE], sources[r - LOWEST]);
        packing->limits_may_be_unpacked |= !is_float && found[r].are_floats;
    }
}

bool hdf5_read_packing(Packing *packing, const FileArray *array, hid_t dataset, bool keep_missing,
                       Error *error) {
    Attribute found[RULE_COUNT];
    for (int r = 0; r < (keep_missing ? FILL : RULE_COUNT); r++) {
        found[r] = read_attribute(dataset, rules[r].name, 0);
        if (found[r].is_odd || (found[r].count && rules[r].count && found[r].count != rules[r].count) ||
            (r < FILL && (found[r].is_word || !isfinite(found[r].numbers[0]))))
            return error_set(error, ERROR_USAGE, "the attribute %s of %s is not %s; correct or remove it",
                             rules[r].name, array_name(array).text, rules[r].form);
    }
    *packing = (Packing){found[SCALE].count ? found[SCALE].numbers[0] : 1, found[OFFSET].numbers[0],
                         .valid_min = {-INFINITY}, .valid_max = {INFINITY}};
    SCOPED_ID type = H5Dget_type(dataset);
    if (H5Tget_class(type) == H5T_INTEGER) {
        bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
        if (strcasecmp(read_attribute(dataset, "_Unsigned", 0).text, is_signed ? "true" : "false") == 0)
            packing->span = ldexp(1, (int)H5Tget_precision(type));
        packing->lowest = is_signed ? 0 : -packing->span / 2;
    }
    if (!keep_missing) set_markers(packing, dataset, type, found);
    return true;
}

// ---- Axes

// netCDF names an axis by attaching a dimension scale: a dataset of that name, which holds the coordinates.
static herr_t describe_scale(hid_t dataset, unsigned axis, hid_t scale, void *description) {
    (void)dataset, (void)axis;
    char path[MAX_TEXT] = "";
    (void)H5Iget_name(scale, path, sizeof path); // or it stays empty
    *(Path *)description = path_printf("%s %s %s", read_attribute(scale, "axis", 0).text,
                                       read_attribute(scale, "positive", 0).text, path_name(path));
    return 1; // the first scale is enough
}

void hdf5_read_axes(FileArray *array, hid_t dataset) {
    array->is_reversed = array->stacks_any_way = H5Aexists(dataset, "MATLAB_class") > 0;
    // H5DS takes the list's length on trust, though it may have been copied from another array.
    bool has_scales = read_attribute(dataset, "DIMENSION_LIST", 0).count == array->extent.rank;
    for (int axis = 0; axis < array->extent.rank; axis++) {
        Path scale = {0};
        if (has_scales) (void)H5DSiterate_scales(dataset, (unsigned)axis, NULL, describe_scale, &scale);
        array->names[axis] = axis_name(
            path_printf("%s %s", scale.text, read_attribute(dataset, "DIMENSION_LABELS", axis).text).text);
    }
}
