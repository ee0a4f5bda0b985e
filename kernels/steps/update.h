// The arithmetic of a step, which all steppers on all devices share. So they all give the same bits.
//
// Each function takes a cell's neighbours along one axis as an array, in which f[0] is the cell's own place.
//
// The absorbing layer is a perfectly matched one: it stretches its axis by s = kappa + sigma / (alpha + i
// omega). With the first difference D for which the axis's part of L is -D'D, that part becomes
//     -(1 / s) D' (1 / s) D p
// This form is symmetric, so unlike one with a derivative of s it has no slow mode that grows. Dividing by s
// adds a memory of the past, as in Roden and Gedney (Microwave and Optical Technology Letters 27, 2000).
// Waves that a medium traps beside such a layer can draw on it, so its deepest cells have plain loss too.
#ifndef WAVEGEN_UPDATE_H
#define WAVEGEN_UPDATE_H

#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

// A mesh's, in the precision of the arithmetic.
typedef struct {
    real first[MAX_DIMS][1 + MAX_RADIUS], second[MAX_DIMS][1 + MAX_RADIUS];
    real centre, inertia, kept[MOST_RELAXATIONS];
} Weights;

INLINE void weights_of(const Wave *wave, Weights *weights) {
    UNROLLED for (int a = 0; a < MAX_DIMS; a++) UNROLLED for (int j = 0; j <= MAX_RADIUS; j++) {
        weights->first[a][j] = (real)wave->mesh.axes[a].first[j];
        weights->second[a][j] = (real)wave->mesh.axes[a].second[j];
    }
    weights->centre = (real)wave->mesh.centre;
    weights->inertia = (real)wave->inertia;
    UNROLLED for (int l = 0; l < MOST_RELAXATIONS; l++) weights->kept[l] = (real)wave->relaxation.kept[l];
}

// A second difference without its middle term. It reads f[-radius] to f[radius].
INLINE Pack outer_terms(const real *w, const Pack *f, int radius) {
    Pack sum = pack_all(w[radius]) * (f[radius] + f[-radius]);
    UNROLLED for (int j = radius - 1; j > 0; j--) sum = pack_fma(pack_all(w[j]), f[j] + f[-j], sum);
    return sum;
}

// `sum` is that of the axes' outer terms, from the first axis to the last.
INLINE Pack with_middle_term(real weight, Pack middle, Pack sum) {
    return pack_fma(pack_all(weight), middle, sum);
}

// One axis's part of L with links. w[j] is the weight of the link to f[j], on either side.
INLINE Pack linked_terms(const Pack *w, const Pack *f, int radius) {
    Pack ahead = w[radius] * (f[radius] - f[0]), behind = w[-radius] * (f[-radius] - f[0]);
    UNROLLED for (int j = radius - 1; j > 0; j--) {
        ahead = pack_fma(w[j], f[j] - f[0], ahead);
        behind = pack_fma(w[-j], f[-j] - f[0], behind);
    }
    return ahead + behind;
}

// D, which reads f[0] to f[radius]; and with a `direction` of -1 its transpose, which reads f[0] to
// f[-radius]. A CPU would wait for one long chain of sums, so the odd and the even terms each have their own.
INLINE Pack one_sided(const real *d, const Pack *f, int radius, int direction) {
    Pack sums[2] = {pack_all(d[0]) * f[0], pack_all(d[1]) * f[direction]};
    UNROLLED for (int j = 2; j <= radius; j++) sums[j % 2] =
        pack_fma(pack_all(d[j]), f[(ptrdiff_t)direction * j], sums[j % 2]);
    return sums[0] + sums[1];
}

// The slope between f[-1] and f[0]. It reads f[-radius] to f[radius - 1].
INLINE Pack staggered(const real *w, const Pack *f, int radius) {
    Pack sum = pack_all(w[radius]) * (f[radius - 1] - f[-radius]);
    UNROLLED for (int j = radius - 1; j > 0; j--) sum = pack_fma(pack_all(w[j]), f[j - 1] - f[-j], sum);
    return sum;
}

INLINE Pack next_value(real inertia, Pack now, Pack before, Pack factor, Pack laplacian) {
    return pack_fma(factor, laplacian, pack_fma(pack_all(inertia), now - before, now));
}

// The layer's tables at one place. All are 0 outside it.
typedef struct {
    Pack kept, gained, direct;
} Stretch;

// (1 / s - 1) times a value, by backward Euler.
INLINE Pack stretch_change(Stretch stretch, Pack value, Pack *memory) {
    *memory = pack_fma(stretch.gained, value, stretch.kept * *memory);
    return pack_fma(stretch.direct, value, *memory);
}

INLINE Pack second_difference(const real *w, const Pack *f, int radius) {
    return with_middle_term(w[0], f[0], outer_terms(w, f, radius));
}

// What the layer adds to L at constant density. `second` is the axis's second difference, `d` its D, and
// `changes` those of D p.
INLINE Pack layer_term(const real *d, int radius, Pack second, const Pack *changes, Stretch stretch,
                       Pack *memory) {
    Pack inner = one_sided(d, changes, radius, -1);
    return stretch_change(stretch, second - inner, memory) - inner;
}

// With links, the medium in a strip is constant along the strip's axis, so the layer is that of a constant
// density. Inside it the second difference takes the place of the links, which differ by their rounding and
// where the layers of two sides meet. The layer all but cancels L, so any such remainder could grow.
INLINE Pack linked_layer_term(Pack term, Pack second, Pack linked, Pack inverse_density, Pack inside) {
    return pack_fma(inside, pack_fma(inverse_density, second, -linked), inverse_density * term);
}

// Adds a layer's term to the next value, and then takes the loss from its change. `left` is the product of 1
// - loss over the axes before, which have taken theirs from the rest of L.
INLINE Pack absorbed(Pack next, Pack now, Pack factor, real left, Pack term, Pack loss) {
    next = pack_fma(factor * pack_all(left), term, next);
    return pack_fma(loss, now - next, next);
}

// The next value with attenuation, from that without. It moves the states on. The pointers are at the pack's
// own place, in the first term's arrays.
INLINE Pack relaxed(const real *kept, int terms, Pack next, Pack now, Pack scale, const real *gain,
                    int64_t gain_gap, real *states, int64_t gap) {
    Pack increment = next - now, old[MOST_RELAXATIONS];
    UNROLLED for (int l = 0; l < MOST_RELAXATIONS; l++) {
        old[l] = l < terms ? pack_load(states + l * gap) : now;
        if (l < terms) increment = pack_fma(pack_load(gain + l * gain_gap), old[l], increment);
    }
    increment *= scale;
    UNROLLED for (int l = 0; l < MOST_RELAXATIONS; l++) {
        if (l < terms) pack_store(states + l * gap, pack_fma(pack_all(kept[l]), old[l], increment));
    }
    return now + increment;
}

#endif
