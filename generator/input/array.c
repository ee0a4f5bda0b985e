// Opens a file by its first bytes, not by its name. PNG images are read here too.
#include "generator/input/array.h"

#include "generator/base/disk.h"
#include "generator/base/png_codec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// ---- A PNG image, as an array of brightness: [row, column]

enum { PNG_WIDTH_AT = 16, PNG_HEIGHT_AT = 20, PNG_HEADER_BYTES = 24 };

// An image can only be decoded whole.
static bool read_png(const FileArray *array, const int64_t *start, const int64_t *count, double *values,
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

static bool png_open(FileArray *array, const FileStart *start, int dims, Error *error) {
    if (dims != 2)
        return error_set(error, ERROR_USAGE, "%s is an image, but %s; use a .npy or HDF5 array", array->path,
                         dims == 1 ? "a wavelet is one row" : "the grid has three axes");
    const uint8_t *header = (const uint8_t *)start->bytes;
    array->read = read_png;
    array->extent = (Extent){2, {big_endian(header + PNG_HEIGHT_AT), big_endian(header + PNG_WIDTH_AT)}};
    return (start->file_size >= PNG_HEADER_BYTES && memcmp(header + PNG_WIDTH_AT - 4, "IHDR", 4) == 0 &&
            (header[PNG_WIDTH_AT] | header[PNG_HEIGHT_AT]) < 128) ||
           error_set(error, ERROR_USAGE, "%s is not a whole PNG image; save it again as PNG", array->path);
}

// ---- Any file

bool refuse_unreadable(const char *path, Error *error) {
    return error_set(error, ERROR_USAGE, "%s: %s; check the path", path, strerror(errno));
}

static bool read_start(const char *path, FileStart *start, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0) return refuse_unreadable(path, error);
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_USAGE, "%s is not a plain file; name a file, or a folder of them",
                         path);
    if (status.st_size == 0) return error_set(error, ERROR_USAGE, "%s is empty; copy or save it again", path);
    start->file_size = status.st_size;
    return disk_read_part(path, start->bytes, START_BYTES, 0) >= 0 || refuse_unreadable(path, error);
}

static FileFormat find_format(const char *path, const FileStart *start, bool has_dtype) {
    if (memcmp(start->bytes, "\x89PNG\r\n\x1a\n", 8) == 0) return FORMAT_PNG;
    if (memcmp(start->bytes, "\x93NUMPY", 6) == 0) return FORMAT_NPY;
    // HDF5 leaves room for another program's header, such as MATLAB's: 512 bytes, or twice that, and so on.
    for (int64_t offset = 0; offset < start->file_size; offset = offset ? 2 * offset : 512) {
        char later[8] = "";
        if (offset >= START_BYTES && disk_read_part(path, later, sizeof later, offset) < 0) break;
        if (memcmp(offset < START_BYTES ? start->bytes + offset : later, "\x89HDF\r\n\x1a\n", 8) == 0)
            return FORMAT_HDF5;
    }
    return has_dtype ? FORMAT_RAW : FORMAT_OTHER;
}

bool array_open(FileArray *array, const FileArray *first, const InputRequest *request, Error *error) {
    static const char *const names[] = {"a PNG image", "a .npy file", "an HDF5 file", "raw binary",
                                        "of another kind"};
    const char *path = array->path;
    FileStart start = {0};
    if (!read_start(path, &start, error)) return false;
    FileFormat format = array->format = find_format(path, &start, request->dtype);
    if (format != first->format)
        return error_set(error, ERROR_USAGE, "%s is %s, but %s is %s; narrow the path to one kind of file",
                         first->path, names[first->format], path, names[format]);
    if (format == FORMAT_OTHER) return true;
    if (request->file_shape.rank && format != FORMAT_RAW)
        return error_set(error, ERROR_USAGE,
                         "%s is %s, which describes itself; leave out \"dtype\" and \"shape\"", path,
                         names[format]);
    if (format == FORMAT_HDF5) return hdf5_open(array, request, error);
    if (request->dataset)
        return error_set(error, ERROR_USAGE, "%s is %s; leave out \"dataset\"", path, names[format]);
    array->extent = request->file_shape;
    return format == FORMAT_PNG   ? png_open(array, &start, request->dims, error)
           : format == FORMAT_NPY ? npy_open(array, &start, error)
                                  : raw_open(array, &start, request->dtype, error);
}

void array_free(FileArray *array) {
    if (array->hdf5) hdf5_let_go(array);
    free(array->hdf5);
    text_free(&array->name);
}

const char *array_name(const FileArray *array) {
    return array->name.length ? array->name.bytes : array->path;
}

double extent_volume(const Extent *extent) {
    double volume = 1;
    for (int axis = 0; axis < extent->rank; axis++) volume *= (double)extent->sizes[axis];
    return volume;
}

ExtentLabel extent_label(const Extent *extent) {
    Text text = {0};
    ExtentLabel label;
    for (int axis = 0; axis < extent->rank; axis++)
        text_printf(&text, "%s%lld", axis ? ", " : "", (long long)extent->sizes[axis]);
    (void)snprintf(label.text, sizeof label.text, "[%.250s]", text_get(&text));
    text_free(&text);
    return label;
}
