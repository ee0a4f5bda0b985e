// Numbers that lie one after another in a file: a raw binary file, the body of a .npy file, or what Python
// has converted.
#ifndef WAVEGEN_BINARY_H
#define WAVEGEN_BINARY_H

#include "generator/input/array.h"

typedef struct {
    char kind; // NumPy's letter: f, i, u or b
    int size;  // in bytes
    bool big_endian;
} BinaryType;

typedef struct {
    BinaryType type;
    int64_t offset;    // of the first number
    bool is_converted; // the numbers lie in this open file, and not at the array's path
    int converted;
} BinaryLayout;

// Reads a NumPy name or code, such as "float32" or ">f4". Little-endian unless it says otherwise.
bool binary_type_parse(const char *text, BinaryType *type);

// Lets an array that has its extent read such numbers.
bool binary_attach(Array *array, BinaryLayout layout, Error *error);

// Reads up to `length` bytes from the start of a file, and tells its size.
bool binary_read_start(const char *path, void *bytes, size_t *length, int64_t *size, Error *error);
bool refuse_unreadable(const char *path, Error *error); // gives errno's cause, and is false

// The part of npy_array_open that needs no file. `start` holds the first bytes of one of `size`, and then
// zeros up to NPY_HEADER_BYTES + 1.
enum { NPY_HEADER_BYTES = 16384 }; // NumPy itself refuses a header past 10,000
bool npy_parse(Array *array, char *start, int64_t size, Error *error);

#endif
