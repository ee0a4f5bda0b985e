// NumPy's .npy files: a signature, a version, a length, a Python dict as text, and then the numbers.
#include "generator/input/binary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION_AT = 6, LENGTH_AT = 8 };

// Where the value of a key of the dict begins; or an empty text.
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at) return "";
    at += strlen(key);
    at += strspn(at, "'\" ");
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_shape(const char *at, Extent *extent) {
    if (*at++ != '(') return false;
    for (at += strspn(at, " "); isdigit((unsigned char)*at) && extent->rank < MAX_RANK;) {
        char *end = NULL;
        extent->sizes[extent->rank++] = strtoll(at, &end, 10);
        at = end + strspn(end, "L, "); // Python 2 wrote 70L
    }
    return *at == ')';
}

static bool parse_type(const Array *array, const char *at, BinaryType *type, Error *error) {
    char code[16] = "";
    size_t length = *at == '\'' || *at == '"' ? strcspn(at + 1, "'\"") : 0;
    if (length < sizeof code) memcpy(code, at + 1, length);
    if (binary_type_parse(code, type)) return true;
    const char *content = *at == '['          ? "records with named fields"
                          : strchr(code, 'O') ? "Python objects, as a dict or a ragged list becomes"
                          : strchr(code, 'c') ? "complex numbers"
                          : strchr(code, 'f') ? "floats of more than 64 bits"
                                              : "something other than numbers";
    return error_set(error, ERROR_USAGE,
                     "%s holds %s; save one array of real numbers, as floats of up to 64 bits or integers",
                     array->path, content);
}

static bool check_size(const Array *array, double expected, int64_t size, Error *error) {
    if ((double)size == expected) return true;
    return error_set(error, ERROR_USAGE, "%s has %lld bytes, but its header calls for %.0f; %s", array->path,
                     (long long)size, expected,
                     (double)size < expected ? "it is truncated, so copy or save it again"
                                             : "if several arrays were saved into it, stack them into one");
}

bool npy_parse(Array *array, char *start, int64_t size, Error *error) {
    int64_t header_length = 0;
    int version = (uint8_t)start[VERSION_AT], length_bytes = version == 1 ? 2 : 4;
    if (version > 3)
        return error_set(error, ERROR_USAGE, "%s is of .npy version %d; save it as version 1, 2 or 3",
                         array->path, version);
    for (int i = length_bytes - 1; i >= 0; i--)
        header_length = header_length << 8 | (uint8_t)start[LENGTH_AT + i];
    int64_t offset = LENGTH_AT + length_bytes + header_length;
    if (offset < NPY_HEADER_BYTES) start[offset] = '\0';
    const char *header = start + LENGTH_AT + length_bytes;
    const char *descr = find_value(header, "descr"), *order = find_value(header, "fortran_order");
    BinaryType type = {0};
    if (offset <= size && *descr && !parse_type(array, descr, &type, error)) return false;
    array->column_major = strncmp(order, "True", 4) == 0;
    if (!type.size || !(array->column_major || strncmp(order, "False", 5) == 0) ||
        !parse_shape(find_value(header, "shape"), &array->extent))
        return error_set(
            error, ERROR_USAGE,
            "%s has a damaged or truncated .npy header; copy it again, or save it with numpy.save",
            array->path);
    return check_size(array, (double)offset + extent_volume(&array->extent) * type.size, size, error) &&
           binary_attach(array, (BinaryLayout){type, offset}, error);
}

bool npy_array_open(Array *array, const InputRequest *request, Error *error) {
    (void)request;
    char start[NPY_HEADER_BYTES + 1] = "";
    size_t length = NPY_HEADER_BYTES;
    int64_t size = 0;
    return binary_read_start(array->path, start, &length, &size, error) &&
           npy_parse(array, start, size, error);
}
