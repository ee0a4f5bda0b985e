// libFuzzer target: any start of a .npy file is refused with a message, or gives an array that lies within
// the file.
#include "generator/input/axes.h"
#include "generator/input/binary.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void insist(bool condition) {
    if (!condition) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char start[NPY_HEADER_BYTES + 1] = "";
    if (size) memcpy(start, data, size < NPY_HEADER_BYTES ? size : NPY_HEADER_BYTES);
    Array array = {"fuzz"};
    Axes axes;
    Error error = {0};
    InputRequest request = {.crop = true, .dims = 2, .shape = (const int[]){2, 2}};
    if (npy_parse(&array, start, (int64_t)size, &error) && axes_find(&axes, &array, &request, &error)) {
        const BinaryLayout *layout = array.state;
        insist(layout->offset + slab_cells(&axes.whole) * layout->type.size == (int64_t)size);
    } else {
        insist(error.kind == ERROR_USAGE && error.message[0]);
    }
    array_free(&array);
    return 0;
}
