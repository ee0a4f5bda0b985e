// libFuzzer target: any start of a .npy file is refused with a message, or gives an array that lies within
// the file.
#include "generator/input/array.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void insist(bool condition) {
    if (!condition) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FileStart start = {.file_size = (int64_t)size};
    if (size) memcpy(start.bytes, data, size < START_BYTES ? size : START_BYTES);
    FileArray array = {"fuzz"};
    Error error = {0};
    InputRequest request = {.crop = true, .dims = 2, .shape = (const int[]){2, 2}};
    if (npy_open(&array, &start, &error) && axes_find(&array, &request, &error)) {
        insist(array.offset + slab_cells(&array.whole) * array.type.size == (int64_t)size);
    } else {
        insist(error.kind == ERROR_USAGE && error.message[0]);
    }
    array_free(&array);
    return 0;
}
