// Numbers that lie one after another in a file: a raw binary file, a .npy file, or what Python has converted.
#include "generator/input/array.h"
#include "kernels/core/elementary.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>

// Reading across a gap of up to SMALL_GAP bytes is cheaper than another system call.
enum { BUFFER_BYTES = 1 << 16, SMALL_GAP = 4096 };

// ---- Reading a slab, row after row of the file

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "decode copies the low byte first");

static inline double decode(BinaryType type, const void *bytes) {
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * type.size - 1);
    memcpy(&bits, bytes, (size_t)type.size);
    if (type.big_endian) bits = __builtin_bswap64(bits) >> (64 - 8 * type.size);
    if (type.kind == 'b') return bits != 0;
    if (type.kind == 'u') return (double)bits;
    if (type.kind == 'i') return (double)(int64_t)((bits ^ sign) - sign);
    return type.size == 2   ? half_value((uint16_t)bits)
           : type.size == 4 ? bits_float((uint32_t)bits)
                            : bits_double(bits);
}

static void decode_all(BinaryType type, const uint8_t *bytes, int64_t count, double *values) {
    for (int64_t i = 0; i < count; i++) // a constant size spares each number a call to memcpy
        values[i] = type.size == 4   ? decode((BinaryType){type.kind, 4, type.big_endian}, bytes + 4 * i)
                    : type.size == 8 ? decode((BinaryType){type.kind, 8, type.big_endian}, bytes + 8 * i)
                    : type.size == 2 ? decode((BinaryType){type.kind, 2, type.big_endian}, bytes + 2 * i)
                                     : decode((BinaryType){type.kind, 1}, bytes + i);
}

typedef struct {
    int file;
    int64_t read_ahead_to; // the slab's end if its rows lie close together, else 0
    int64_t from, to;      // the bytes that the buffer holds
    uint8_t *buffer;
} FileCursor;

static bool read_row(const FileArray *array, FileCursor *cursor, int64_t at, int64_t count, double *values,
                     Error *error) {
    int size = array->type.size;
    for (int64_t end = at + count * size, some = 0; at < end; at += some * size, values += some) {
        if (at >= cursor->to) {
            int64_t wanted = (end > cursor->read_ahead_to ? end : cursor->read_ahead_to) - at;
            if (wanted > BUFFER_BYTES) wanted = BUFFER_BYTES;
            int64_t got = disk_read_at(cursor->file, cursor->buffer, (size_t)wanted, at);
            if (got < 0) return array_unreadable(array, error);
            if (got < wanted)
                return array_refuse(array, error,
                                    "has become shorter since it was opened; restore it and run again");
            cursor->from = at, cursor->to = at + wanted;
        }
        some = ((end < cursor->to ? end : cursor->to) - at) / size;
        decode_all(array->type, cursor->buffer + (at - cursor->from), some, values);
    }
    return true;
}

// The file is opened for each read, since a pattern may match more files than a process may hold open.
static bool read_slab(const FileArray *array, const Slab *slab, double *values, Error *error) {
    uint8_t buffer[BUFFER_BYTES];
    Slab part = slab_reorder(slab, array->order), whole = slab_reorder(&array->whole, array->order);
    int64_t size = array->type.size, length = part.count[ROW_AXIS], step[] = {1, 1, 1, length};
    // The rows follow one another along the fastest other axis that has several, `pitch` bytes apart.
    int64_t pitch = size * whole.count[ROW_AXIS], last[SLAB_AXES];
    int across = ROW_AXIS - 1;
    while (across > 0 && part.count[across] == 1) pitch *= whole.count[across--];
    step[across] = part.count[across];
    for (int n = 0; n < SLAB_AXES; n++) last[n] = part.start[n] + part.count[n] - 1;
    FileCursor cursor = {array->temporary ? *array->temporary : open(array->path, O_RDONLY | O_CLOEXEC),
                         .buffer = buffer};
    if (pitch - length * size <= SMALL_GAP)
        cursor.read_ahead_to = array->offset + size * (slab_offset(&whole, last) + 1);
    bool read = cursor.file >= 0 || array_unreadable(array, error);
    for (Slab rows = {0}; read && slab_next(&rows, &part, step);) {
        int64_t first = array->offset + size * slab_offset(&whole, rows.start);
        for (int64_t row = 0; read && row < step[across]; row++, values += length)
            read = read_row(array, &cursor, first + row * pitch, length, values, error);
    }
    if (!array->temporary) disk_close(cursor.file);
    return read;
}

bool binary_set_type(FileArray *array, const char *text) {
    static const struct {
        const char *name, *code;
    } known[] = {{"float16", "f2"}, {"float32", "f4"}, {"float64", "f8"}, {"int8", "i1"},
                 {"int16", "i2"},   {"int32", "i4"},   {"int64", "i8"},   {"uint8", "u1"},
                 {"uint16", "u2"},  {"uint32", "u4"},  {"uint64", "u8"},  {"bool", "b1"}};
    const char *bare = text + (*text && strchr("<>|=", *text));
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(bare, known[i].code) != 0 && strcasecmp(bare, known[i].name) != 0) continue;
        array->type = (BinaryType){known[i].code[0], known[i].code[1] - '0', *text == '>'};
        array->read = read_slab;
        return true;
    }
    return false;
}

// ---- Raw binary

bool raw_open(FileArray *array, const FileStart *start, const char *dtype, Error *error) {
    if (!binary_set_type(array, dtype))
        return error_set(error, ERROR_USAGE,
                         "\"%s\" is no type of number; use a NumPy type such as \"float32\" or \"uint16\", "
                         "or for big-endian one such as \">f4\"",
                         dtype);
    double bytes = extent_volume(&array->extent) * array->type.size, size = (double)start->file_size;
    // A Fortran record has its length, in four bytes, before and after it.
    if (bytes + 8 == size && bytes == decode((BinaryType){'u', 4, array->type.big_endian}, start->bytes))
        array->offset = 4;
    return array->offset || bytes == size ||
           array_refuse(array, error,
                        "has %.0f bytes, but %s numbers of type %s take %.0f; correct \"dtype\" or "
                        "\"shape\", which describe the whole file or its one Fortran record",
                        size, extent_label(&array->extent).text, dtype, bytes);
}

// ---- NumPy's .npy: a signature, a version, a length, a Python dict as text, and then the numbers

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

static bool parse_type(FileArray *array, const char *at, Error *error) {
    char code[16] = "";
    size_t length = *at == '\'' || *at == '"' ? strcspn(at + 1, "'\"") : 0;
    if (length < sizeof code) memcpy(code, at + 1, length);
    if (binary_set_type(array, code)) return true;
    const char *content = *at == '['          ? "records with named fields"
                          : strchr(code, 'O') ? "Python objects, as a dict or a ragged list becomes"
                          : strchr(code, 'c') ? "complex numbers"
                          : strchr(code, 'f') ? "floats of more than 64 bits"
                                              : "something other than numbers";
    return array_refuse(array, error,
                        "holds %s; save one array of real numbers, as floats of up to 64 bits or integers",
                        content);
}

bool npy_open(FileArray *array, FileStart *start, Error *error) {
    int version = (uint8_t)start->bytes[VERSION_AT], length_bytes = version == 1 ? 2 : 4;
    if (version > 3)
        return array_refuse(array, error, "is of .npy version %d; save it as version 1, 2 or 3", version);
    const char *header = start->bytes + LENGTH_AT + length_bytes;
    array->offset =
        LENGTH_AT + length_bytes + (int64_t)decode((BinaryType){'u', length_bytes}, start->bytes + LENGTH_AT);
    if (array->offset < START_BYTES) start->bytes[array->offset] = '\0';
    const char *descr = find_value(header, "descr"), *order = find_value(header, "fortran_order");
    if (array->offset <= start->file_size && *descr && !parse_type(array, descr, error)) return false;
    array->column_major = strncmp(order, "True", 4) == 0;
    if (!array->read || !(array->column_major || strncmp(order, "False", 5) == 0) ||
        !parse_shape(find_value(header, "shape"), &array->extent))
        return array_refuse(
            array, error,
            "has a damaged or truncated .npy header; copy it again, or save it with numpy.save");
    double size = (double)start->file_size,
           expected = (double)array->offset + extent_volume(&array->extent) * array->type.size;
    return size == expected ||
           array_refuse(array, error, "has %.0f bytes, but its header calls for %.0f; %s", size, expected,
                        size < expected ? "it is truncated, so copy or save it again"
                                        : "if several arrays were saved into it, stack them into one");
}
