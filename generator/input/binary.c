#include "generator/input/binary.h"

#include "generator/base/disk.h"
#include "kernels/core/elementary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

// Reading across a gap of up to SMALL_GAP bytes is cheaper than another system call.
enum { BUFFER_BYTES = 1 << 16, SMALL_GAP = 4096 };

bool binary_type_parse(const char *text, BinaryType *type) {
    static const struct {
        const char *name, *code;
    } known[] = {{"float16", "f2"}, {"float32", "f4"}, {"float64", "f8"}, {"int8", "i1"},
                 {"int16", "i2"},   {"int32", "i4"},   {"int64", "i8"},   {"uint8", "u1"},
                 {"uint16", "u2"},  {"uint32", "u4"},  {"uint64", "u8"},  {"bool", "b1"}};
    const char *bare = text + (*text && strchr("<>|=", *text));
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(bare, known[i].code) != 0 && strcasecmp(bare, known[i].name) != 0) continue;
        *type = (BinaryType){known[i].code[0], known[i].code[1] - '0', *text == '>'};
        return true;
    }
    return false;
}

static inline double decode(BinaryType type, int size, const uint8_t *bytes) {
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * size - 1);
    for (int i = 0; i < size; i++) bits = bits << 8 | bytes[type.big_endian ? i : size - 1 - i];
    if (type.kind == 'b') return bits != 0;
    if (type.kind == 'u') return (double)bits;
    if (type.kind == 'i') return (double)(int64_t)((bits ^ sign) - sign);
    return size == 2   ? half_value((uint16_t)bits)
           : size == 4 ? bits_float((uint32_t)bits)
                       : bits_double(bits);
}

static void decode_all(BinaryType type, const uint8_t *bytes, int64_t count, double *values) {
    if (type.size == 4) // a constant size lets the compiler unroll the commonest case
        for (int64_t i = 0; i < count; i++) values[i] = decode(type, 4, bytes + 4 * i);
    else
        for (int64_t i = 0; i < count; i++) values[i] = decode(type, type.size, bytes + type.size * i);
}

bool refuse_unreadable(const char *path, Error *error) {
    return error_set(error, ERROR_USAGE, "%s: %s; check the path", path, strerror(errno));
}

bool binary_read_start(const char *path, void *bytes, size_t *length, int64_t *size, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return refuse_unreadable(path, error);
    struct stat status;
    int64_t got = fstat(file, &status) == 0 ? disk_read_at(file, bytes, *length, 0) : -1;
    bool read = got >= 0 || refuse_unreadable(path, error);
    disk_close(file);
    if (!read) return false;
    *length = (size_t)got;
    *size = status.st_size;
    return true;
}

// ---- Reading a part of the array, which is a series of runs, each contiguous in the file

typedef struct {
    const Array *array;
    BinaryType type;
    int file;
    int64_t read_ahead_to; // the slab's end if its runs lie close together, else 0
    int64_t from, to;      // the bytes that the buffer holds
    uint8_t *buffer;
    Error *error;
} Cursor;

static bool cursor_fill(Cursor *cursor, int64_t from, int64_t needed_to) {
    int64_t wanted = (needed_to > cursor->read_ahead_to ? needed_to : cursor->read_ahead_to) - from;
    if (wanted > BUFFER_BYTES) wanted = BUFFER_BYTES;
    int64_t got = disk_read_at(cursor->file, cursor->buffer, (size_t)wanted, from);
    cursor->from = from;
    cursor->to = from + wanted;
    if (got < 0) return refuse_unreadable(cursor->array->path, cursor->error);
    return got == wanted || error_set(cursor->error, ERROR_USAGE,
                                      "%s has become shorter since it was opened; restore it and run again",
                                      cursor->array->path);
}

static bool cursor_read_run(Cursor *cursor, int64_t at, int64_t count, double *values) {
    int size = cursor->type.size;
    for (int64_t end = at + count * size; at < end;) {
        if (at >= cursor->to && !cursor_fill(cursor, at, end)) return false;
        int64_t some = ((end < cursor->to ? end : cursor->to) - at) / size;
        decode_all(cursor->type, cursor->buffer + (at - cursor->from), some, values);
        values += some;
        at += some * size;
    }
    return true;
}

static bool cursor_read_slab(Cursor *cursor, const int64_t *start, const int64_t *count, double *values) {
    const Array *array = cursor->array;
    // The axes across runs, from the one that varies fastest.
    int64_t steps[MAX_RANK], repeats[MAX_RANK], done[MAX_RANK] = {0};
    int64_t at = ((const BinaryLayout *)array->state)->offset, stride = cursor->type.size, run = 1, span = 0;
    int outer = 0;
    for (int i = 0; i < array->extent.rank; i++) {
        int axis = array->column_major ? i : array->extent.rank - 1 - i;
        at += start[axis] * stride;
        span += (count[axis] - 1) * stride;
        if (run * cursor->type.size == stride) {
            run *= count[axis];
        } else if (count[axis] > 1) {
            steps[outer] = stride;
            repeats[outer++] = count[axis];
        }
        stride *= array->extent.sizes[axis];
    }
    if (outer && steps[0] - run * cursor->type.size <= SMALL_GAP)
        cursor->read_ahead_to = at + span + cursor->type.size;
    for (int axis = 0; cursor_read_run(cursor, at, run, values); values += run) {
        for (axis = 0; axis < outer && ++done[axis] == repeats[axis]; axis++) {
            at -= (repeats[axis] - 1) * steps[axis];
            done[axis] = 0;
        }
        if (axis == outer) return true;
        at += steps[axis];
    }
    return false;
}

// The file is opened for each read, since a pattern may match more files than a process may hold open.
static bool read_slab(const Array *array, const int64_t *start, const int64_t *count, double *values,
                      Error *error) {
    const BinaryLayout *layout = array->state;
    Cursor cursor = {array, layout->type, .error = error};
    cursor.file = layout->is_converted ? layout->converted : open(array->path, O_RDONLY | O_CLOEXEC);
    if (cursor.file < 0) return refuse_unreadable(array->path, error);
    cursor.buffer = malloc(BUFFER_BYTES);
    bool read = cursor.buffer ? cursor_read_slab(&cursor, start, count, values) : error_no_memory(error);
    free(cursor.buffer);
    if (!layout->is_converted) disk_close(cursor.file);
    return read;
}

bool binary_attach(Array *array, BinaryLayout layout, Error *error) {
    static const ArrayReader reader = {read_slab};
    BinaryLayout *state = malloc(sizeof *state);
    if (!state) return error_no_memory(error);
    *state = layout;
    array->state = state;
    array->reader = &reader;
    return true;
}

bool raw_array_open(Array *array, const InputRequest *request, Error *error) {
    BinaryType type;
    uint8_t marker[4] = {0};
    size_t length = sizeof marker;
    int64_t size = 0;
    if (!binary_type_parse(request->dtype, &type))
        return error_set(error, ERROR_USAGE,
                         "\"%s\" is no type of number; use a NumPy type such as \"float32\" or \"uint16\", "
                         "or for big-endian one such as \">f4\"",
                         request->dtype);
    if (!binary_read_start(array->path, marker, &length, &size, error)) return false;
    array->extent = request->file_shape;
    double bytes = extent_volume(&array->extent) * type.size;
    // A Fortran record has its length before and after it.
    bool is_record = bytes + 2 * sizeof marker == (double)size &&
                     bytes == decode((BinaryType){'u', 4, type.big_endian}, 4, marker);
    if (is_record || bytes == (double)size)
        return binary_attach(array, (BinaryLayout){type, is_record ? sizeof marker : 0}, error);
    return error_set(error, ERROR_USAGE,
                     "%s has %lld bytes, but %s numbers of type %s take %.0f; correct \"dtype\" or "
                     "\"shape\", which describe the whole file or its one Fortran record",
                     array->path, (long long)size, extent_label(&array->extent).text, request->dtype, bytes);
}
