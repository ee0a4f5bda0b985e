// Takes the CUDA back end's place in a build without nvcc.
#include "kernels/backend.h"

const Backend *cuda_backend(void) {
    return NULL;
}
