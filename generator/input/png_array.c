// A PNG image as an array of brightness, [row, column].
#include "generator/base/png_codec.h"
#include "generator/input/binary.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH_AT = 16, HEIGHT_AT = 20, HEADER_BYTES = 24 };

// An image can only be decoded whole.
static bool read_slab(const Array *array, const int64_t *start, const int64_t *count, double *values,
                      Error *error) {
    int rows = (int)array->extent.sizes[0], columns = (int)array->extent.sizes[1];
    if (count[0] == rows && count[1] == columns)
        return picture_read_brightness(array->path, rows, columns, values, error);
    double *all = calloc((size_t)rows * (size_t)columns, sizeof *all);
    bool read =
        all ? picture_read_brightness(array->path, rows, columns, all, error) : error_no_memory(error);
    for (int64_t row = 0; read && row < count[0]; row++)
        memcpy(values + row * count[1], all + (start[0] + row) * columns + start[1],
               (size_t)count[1] * sizeof *all);
    free(all);
    return read;
}

static int64_t big_endian(const uint8_t *bytes) {
    return (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

bool png_array_open(Array *array, const InputRequest *request, Error *error) {
    static const ArrayReader reader = {read_slab};
    if (request->dims != 2)
        return error_set(error, ERROR_USAGE, "%s is an image, but %s; use a .npy or HDF5 array", array->path,
                         request->dims == 1 ? "a wavelet is one row" : "the grid has three axes");
    uint8_t header[HEADER_BYTES] = {0};
    size_t length = sizeof header;
    int64_t size = 0;
    if (!binary_read_start(array->path, header, &length, &size, error)) return false;
    array->reader = &reader;
    array->is_image = true;
    array->extent = (Extent){2, {big_endian(header + HEIGHT_AT), big_endian(header + WIDTH_AT)}};
    return (length == sizeof header && memcmp(header + WIDTH_AT - 4, "IHDR", 4) == 0 &&
            (header[WIDTH_AT] | header[HEIGHT_AT]) < 128) ||
           error_set(error, ERROR_USAGE, "%s is not a whole PNG image; save it again as PNG", array->path);
}
