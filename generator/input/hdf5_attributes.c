#include "generator/input/hdf5_attributes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// An attribute's numbers may use all markers but two, which are kept for the fill values.
enum { MAX_NUMBERS = MAX_MARKERS - 2, MAX_TEXT = 256 };

// ---- Attributes

typedef struct {
    hid_t id, type;
    H5T_class_t kind;
    hssize_t count; // 0 if it is absent
} Attribute;

static Attribute attribute_open(hid_t object, const char *name) {
    if (object < 0 || H5Aexists(object, name) <= 0)
        return (Attribute){H5I_INVALID_HID, H5I_INVALID_HID, H5T_NO_CLASS, 0};
    hid_t id = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(id), space = H5Aget_space(id);
    Attribute attribute = {id, type, H5Tget_class(type), H5Sget_simple_extent_npoints(space)};
    hdf5_release(space);
    return attribute;
}

static void attribute_close(const Attribute *attribute) {
    hdf5_release(attribute->type);
    hdf5_release(attribute->id);
}

typedef struct {
    char text[MAX_TEXT + 1];
} Word;

// The attribute's string of this number; empty if it has none.
static Word read_string(hid_t object, const char *name, int number) {
    Word word = {0};
    Attribute attribute = attribute_open(object, name);
    union {
        char *pointers[MAX_RANK], fixed[MAX_RANK * MAX_TEXT];
    } read = {0};
    if (attribute.kind == H5T_STRING && attribute.count <= MAX_RANK &&
        H5Tget_size(attribute.type) <= MAX_TEXT && H5Aread(attribute.id, attribute.type, &read) >= 0) {
        bool variable = H5Tis_variable_str(attribute.type) > 0;
        size_t size = variable ? MAX_TEXT : H5Tget_size(attribute.type);
        const char *string = variable ? read.pointers[number] : read.fixed + (size_t)number * size;
        if (string) memcpy(word.text, string, strnlen(string, size));
        for (int i = 0; variable && i < attribute.count; i++) (void)H5free_memory(read.pointers[i]);
    }
    attribute_close(&attribute);
    return word;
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

typedef struct {
    const FileArray *array;
    hid_t dataset, type;
    bool is_float; // the type of the stored numbers
    Packing *packing;
    Error *error;
    bool failed; // the error is set
} PackingReader;

typedef struct {
    double at[MAX_NUMBERS];
    int count;
    bool are_floats, is_word; // a word, such as "none", is text that holds no number
} Numbers;

static void refuse_attribute(PackingReader *reader, const char *name, const char *expected) {
    if (reader->failed) return;
    error_write(reader->error, ERROR_USAGE, "the attribute %s of %s is not %s; correct or remove it", name,
                array_name(reader->array), expected);
    reader->failed = true;
}

static Numbers read_numbers(PackingReader *reader, const char *name) {
    Attribute attribute = attribute_open(reader->dataset, name);
    Numbers numbers = {.are_floats = attribute.kind == H5T_FLOAT};
    if (attribute.kind == H5T_STRING) { // some converters write every attribute as text
        Word word = read_string(reader->dataset, name, 0);
        char *at = word.text;
        for (char *end = NULL; *at && numbers.count < MAX_NUMBERS; at = end + strspn(end, " ,")) {
            numbers.at[numbers.count++] = strtod(at, &end);
            if (end == at) break;
        }
        if (*at) numbers = (Numbers){.is_word = true};
    } else if (attribute.count > 0 && attribute.count <= MAX_NUMBERS &&
               H5Aread(attribute.id, H5T_NATIVE_DOUBLE, numbers.at) >= 0) {
        numbers.count = (int)attribute.count;
    } else if (attribute.count != 0) {
        refuse_attribute(reader, name, "a number, or a few");
    }
    attribute_close(&attribute);
    return numbers;
}

static double read_factor(PackingReader *reader, const char *name, double usual) {
    Numbers numbers = read_numbers(reader, name);
    if (numbers.count > 1 || numbers.is_word || !isfinite(numbers.at[0]))
        refuse_attribute(reader, name, "one finite number");
    return numbers.count ? numbers.at[0] : usual;
}

// The number as the array would hold it: 1e20 in float32 is not the 1e20 of a float64 attribute.
static Marker as_stored(const PackingReader *reader, double number, const char *source) {
    double buffer[4] = {number}; // conversion is in place, and the stored type may be the wider one
    if (reader->is_float && H5Tget_size(reader->type) <= sizeof buffer &&
        H5Tconvert(H5T_NATIVE_DOUBLE, reader->type, 1, buffer, NULL, H5P_DEFAULT) >= 0 &&
        H5Tconvert(reader->type, H5T_NATIVE_DOUBLE, 1, buffer, NULL, H5P_DEFAULT) >= 0)
        number = buffer[0];
    return (Marker){reinterpret(reader->packing, number), source};
}

static void add_missing(PackingReader *reader, double number, const char *source) {
    reader->packing->missing[reader->packing->missing_count++] = as_stored(reader, number, source);
}

static void read_missing(PackingReader *reader) {
    Numbers fill = read_numbers(reader, "_FillValue"), missing = read_numbers(reader, "missing_value");
    if (fill.count > 1) refuse_attribute(reader, "_FillValue", "one number");
    // HDF5's own fill value stands where nothing was written, and netCDF puts its default there. But zero is
    // common among real values, and so are all 256 of a byte.
    hid_t layout = H5Dget_create_plist(reader->dataset);
    if (fill.count)
        add_missing(reader, fill.at[0], "its _FillValue");
    else if (H5Pget_fill_value(layout, H5T_NATIVE_DOUBLE, fill.at) >= 0 && fill.at[0] != 0 &&
             H5Tget_size(reader->type) > 1)
        add_missing(reader, fill.at[0], "its fill value");
    hdf5_release(layout);
    for (int i = 0; i < missing.count; i++) add_missing(reader, missing.at[i], "its missing_value");
    // No real value is 9.97e36, and it outlives the attributes when a file is converted.
    if (reader->is_float) add_missing(reader, 0x1.ep122, "netCDF's default fill value");
}

static void read_limits(PackingReader *reader) {
    Packing *packing = reader->packing;
    Numbers range = read_numbers(reader, "valid_range"), low = read_numbers(reader, "valid_min"),
            high = read_numbers(reader, "valid_max");
    if (range.count && range.count != 2) refuse_attribute(reader, "valid_range", "two numbers");
    if (low.count) packing->valid_min = as_stored(reader, low.at[0], "its valid_min");
    if (high.count) packing->valid_max = as_stored(reader, high.at[0], "its valid_max");
    if (range.count) {
        packing->valid_min = as_stored(reader, range.at[0], "its valid_range");
        packing->valid_max = as_stored(reader, range.at[1], "its valid_range");
    }
    packing->limits_may_be_unpacked =
        !reader->is_float && (range.are_floats || low.are_floats || high.are_floats);
}

bool hdf5_read_packing(Packing *packing, const FileArray *array, hid_t dataset, bool keep_missing,
                       Error *error) {
    hid_t type = H5Dget_type(dataset);
    PackingReader reader = {array, dataset, type, H5Tget_class(type) == H5T_FLOAT, packing, error};
    *packing = (Packing){.valid_min = {-INFINITY}, .valid_max = {INFINITY}};
    packing->scale = read_factor(&reader, "scale_factor", 1);
    packing->offset = read_factor(&reader, "add_offset", 0);
    if (H5Tget_class(type) == H5T_INTEGER) {
        bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
        if (strcasecmp(read_string(dataset, "_Unsigned", 0).text, is_signed ? "true" : "false") == 0)
            packing->span = ldexp(1, (int)H5Tget_precision(type));
        packing->lowest = is_signed ? 0 : -packing->span / 2;
    }
    if (!keep_missing) read_missing(&reader), read_limits(&reader);
    hdf5_release(type);
    return !reader.failed;
}

// ---- Axes

// netCDF names an axis by attaching a dimension scale: a dataset of that name, which holds the coordinates.
void hdf5_read_axes(FileArray *array, hid_t dataset) {
    array->is_reversed = array->stacks_any_way = H5Aexists(dataset, "MATLAB_class") > 0;
    Attribute list = attribute_open(dataset, "DIMENSION_LIST");
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t scales[MAX_RANK];
    bool has_scales =
        list.count > 0 && list.count == array->extent.rank && H5Aread(list.id, type, scales) >= 0;
    for (int axis = 0; axis < array->extent.rank; axis++) {
        char path[MAX_TEXT] = "", words[4 * (MAX_TEXT + 1)] = "";
        hid_t scale = has_scales && scales[axis].len
                          ? H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales[axis].p)
                          : H5I_INVALID_HID;
        if (scale >= 0) (void)H5Iget_name(scale, path, sizeof path);
        (void)snprintf(words, sizeof words, "%s %s %s %s", read_string(scale, "axis", 0).text,
                       read_string(scale, "positive", 0).text, basename(path),
                       read_string(dataset, "DIMENSION_LABELS", axis).text);
        array->meanings[axis] = axis_meaning(words);
        hdf5_release(scale);
        if (has_scales) (void)H5free_memory(scales[axis].p);
    }
    hdf5_release(type);
    attribute_close(&list);
}
