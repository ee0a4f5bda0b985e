// The driver, which kernels/cuda loads by name. The build turns its dlopen and dlsym into the two functions
// at the end.
#include "emulator.hpp"

#include <cstring>

namespace {

// A context is its device's ordinal plus one.
int context_get(void **context) {
    *context = reinterpret_cast<void *>(intptr_t(emulator::current + 1));
    return 0;
}

int context_set(void *context) {
    emulator::current = int(reinterpret_cast<intptr_t>(context)) - 1;
    return 0;
}

} // namespace

extern "C" void *emulated_dlopen(const char *, int) {
    static char driver;
    return &driver;
}

extern "C" void *emulated_dlsym(void *, const char *name) {
    if (strcmp(name, "cuCtxGetCurrent") == 0) return reinterpret_cast<void *>(context_get);
    return strcmp(name, "cuCtxSetCurrent") == 0 ? reinterpret_cast<void *>(context_set) : nullptr;
}
