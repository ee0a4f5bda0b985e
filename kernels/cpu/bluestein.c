#include "kernels/cpu/bluestein.h"

#include "kernels/core/views.h"
#include "kernels/cpu/variants.h"

#include <string.h>

// The convolution must not wrap round onto its own results. FFTW's untimed plans are dependably fast only at
// a power of two and at five times one.
static int padded_length(int length) {
    int least = 2 * length - 2, power = 8;
    while (power < least) power *= 2;
    return power / 8 * 5 >= least ? power / 8 * 5 : power;
}

size_t bluestein_lay_out(Bluestein *bluestein, const FftShape *shape, void *memory) {
    Arena arena = {memory};
    size_t number = 2 * number_type_size(shape->precision);
    int longest = 0, longest_planned = 0;
    *bluestein = (Bluestein){shape->dims, strncmp(cpu_variant()->name, "avx", 3) == 0};
    for (int a = 0; a < shape->dims; a++) {
        FftAxis *axis = &bluestein->axes[a];
        axis->length = axis->planned_length = shape->size[a];
        if (shape->by_chirp[a]) {
            axis->planned_length = padded_length(axis->length);
            axis->chirp = arena_take(&arena, number * (size_t)axis->length);
            axis->response = arena_take(&arena, number * (size_t)axis->planned_length);
        }
        if (axis->length > longest) longest = axis->length;
        if (axis->planned_length > longest_planned) longest_planned = axis->planned_length;
    }
    // Each line is aligned as the plans assume. An odd multiple keeps lines out of each other's cache sets.
    bluestein->tile_pitch = 8 * (int64_t)((longest + 7) / 8 | 1);
    bluestein->tile = arena_take(&arena, number * TILE_LINES * (size_t)bluestein->tile_pitch);
    bluestein->padded = arena_take(&arena, number * (size_t)longest_planned);
    bluestein->spectrum = arena_take(&arena, number * (size_t)longest_planned);
    return arena.used;
}
