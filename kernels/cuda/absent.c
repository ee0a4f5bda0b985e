// Takes the CUDA back end's place in a build without nvcc.
#include "kernels/cuda/identity.h"

const Backend *cuda_backend(void) {
    return NULL;
}

bool cuda_identify(const Device *device, Identity *identity) {
    (void)device;
    (void)identity;
    return false;
}
