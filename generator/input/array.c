// Opens a file by its first bytes, not by its name.
#include "generator/input/array.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool read_start(const FileArray *array, FileStart *start, Error *error) {
    struct stat status;
    if (stat(array->path, &status) != 0) return array_unreadable(array, error);
    if (!S_ISREG(status.st_mode))
        return array_refuse(array, error, "is not a plain file; name a file, or a folder of them");
    if (status.st_size == 0) return array_refuse(array, error, "is empty; copy or save it again");
    start->file_size = status.st_size;
    return disk_read_part(array->path, start->bytes, START_BYTES, 0) >= 0 || array_unreadable(array, error);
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
    FileStart start = {0};
    if (!read_start(array, &start, error)) return false;
    FileFormat format = array->format = find_format(array->path, &start, request->dtype);
    if (format != first->format)
        return error_set(error, ERROR_USAGE, "%s is %s, but %s is %s; narrow the path to one kind of file",
                         first->path, names[first->format], array->path, names[format]);
    if (format == FORMAT_OTHER) return true;
    if (request->file_shape.rank && format != FORMAT_RAW)
        return array_refuse(array, error, "is %s, which describes itself; leave out \"dtype\" and \"shape\"",
                            names[format]);
    if (format == FORMAT_HDF5) return hdf5_open(array, request, error);
    if (request->dataset) return array_refuse(array, error, "is %s; leave out \"dataset\"", names[format]);
    array->extent = request->file_shape;
    return format == FORMAT_PNG   ? image_open(array, request->dims, error)
           : format == FORMAT_NPY ? npy_open(array, &start, error)
                                  : raw_open(array, &start, request->dtype, error);
}

void array_free(FileArray *array) {
    hdf5_let_go(array);
    free(array->hdf5);
}

bool array_read(const FileArray *array, const Slab *slab, double *values, Error *error) {
    if (slab_keeps_order(slab, array->order)) return array->read(array, slab, values, error);
    SCOPED(memory_free) double *stored = memory_allocate((size_t)slab_cells(slab), sizeof *stored, error);
    if (!stored || !array->read(array, slab, stored, error)) return false;
    slab_copy(slab, slab, array->order, stored, values);
    return true;
}

Path array_name(const FileArray *array) {
    return array->dataset ? path_printf("dataset \"%s\" of %s", array->dataset, array->path)
                          : path_printf("%s", array->path);
}

double extent_volume(const Extent *extent) {
    double volume = 1;
    for (int axis = 0; axis < extent->rank; axis++) volume *= (double)extent->sizes[axis];
    return volume;
}

Path extent_label(const Extent *extent) {
    Path list = {0};
    for (int axis = 0; axis < extent->rank; axis++)
        list = path_printf("%s%s%lld", list.text, axis ? ", " : "", (long long)extent->sizes[axis]);
    return path_printf("[%s]", list.text);
}
