// The hash of what a sample is: see splits.h.
#include "generator/base/hash.h"
#include "generator/ensemble/splits.h"
#include "generator/ensemble/survey/emitters.h"
#include "kernels/render/renderer.h"

#include <stdlib.h>

// Media are compared on at most this many rows along each outer axis, and wavelets on about MOST_ROWS values.
// Two that differ only between those rows count as equal, which at worst gives both to one split.
enum { MOST_ROWS = 300, MOST_ROWS_3D = 66 };
// Lengths are rounded to this many ticks along the longest side, so that rounding errors do not change a
// hash.
#define TICKS 1e8

static uint64_t add_number(uint64_t hash, double number) {
    uint64_t bits = double_bits(number + 0.0); // which turns -0 into 0
    return hash_bytes(hash, &bits, sizeof bits);
}

// `period` is 0 for a length that does not wrap round.
static uint64_t add_length(uint64_t hash, const Problem *problem, double length, double period) {
    double tick = problem_longest_side(problem) / TICKS;
    if (period > 0) length -= period * floor((length + tick / 2) / period);
    return add_number(hash, round(length / tick));
}

static uint64_t add_position(uint64_t hash, const Problem *problem, const double position[MAX_DIMS]) {
    for (int a = 0; a < problem->dims; a++)
        hash = add_length(hash, problem, position[a],
                          problem_is_periodic(problem, a) ? problem_length(problem, a) : 0);
    return hash;
}

// A front is hashed by its plane, whichever point in it was drawn. At rest, opposite normals give the same
// front.
static uint64_t add_plane(uint64_t hash, const Problem *problem, const Shape *front) {
    double sign = front->moves, offset = 0;
    for (int a = 0; a < problem->dims; a++) {
        double ticks = round(front->normal[a] * TICKS);
        if (sign == 0) sign = (ticks > 0) - (ticks < 0);
        hash = add_number(hash, sign * ticks);
        offset += front->normal[a] * front->position[a];
    }
    return add_length(add_number(hash, front->moves), problem, sign * offset, front->period);
}

static double sum_of_sources(const RecipeBook *book, const Problem *problem, const Recipe *recipe) {
    double sum = 0;
    const Map *start = &recipe->maps[MAP_INITIAL];
    for (int64_t s = 0; s < start->shapes; s++) {
        const Shape *shape = &book->shapes[start->first_shape + s];
        uint64_t hash = add_number(add_number(HASH_START, shape->width), shape->radius);
        hash = shape->kind == SHAPE_FRONT ? add_plane(hash, problem, shape)
                                          : add_position(hash, problem, shape->position);
        sum += shape->value * hash_weight(hash);
    }
    for (int64_t e = 0; e < recipe->emitters; e++) {
        const Emitter *emitter = &book->emitters[recipe->first_emitter + e];
        const Wavelet *wavelet = &emitter->wavelet;
        uint64_t hash = add_number(HASH_START, problem->shots ? (double)e : 0);
        hash = add_number(add_number(add_number(hash, wavelet->start), wavelet->end), wavelet->frequency);
        for (int64_t n = 0; n < wavelet->sample_count; n += 1 + wavelet->sample_count / MOST_ROWS)
            hash = add_number(hash, wavelet->samples[n]);
        for (int side = 0; side < 2 && emitter->element.size[side] > 0; side++)
            for (int a = 0; a < problem->dims; a++)
                hash = add_length(hash, problem,
                                  fabs(emitter->element.size[side] * emitter->element.axes[side][a]), 0);
        if (emitter_has_force(emitter)) hash = hash_bytes(hash, emitter->force, sizeof emitter->force);
        sum += emitter->amplitude * hash_weight(add_position(hash, problem, emitter->position.along));
    }
    return sum;
}

// Media are compared as rendered arrays, since shapes can hide one another, and two cuts within one cell give
// the same array.
static uint64_t add_medium(uint64_t hash, const Draw *draw, MapNumber map) {
    const Problem *problem = draw->problem;
    Grid grid = grid_from_problem(problem);
    int most = problem->dims == 3 ? MOST_ROWS_3D : MOST_ROWS, cells = problem->shape[problem->dims - 1];
    int rows[2] = {min_int(problem->shape[0], most),
                   problem->dims == 3 ? min_int(problem->shape[1], most) : 1};
    real *values = draw_checked(draw, malloc(sizeof *values * (size_t)cells)), last = 0;
    int count = recipe_latest(draw->book)->maps[map].shapes ? rows[0] * rows[1] : 1;
    for (int64_t row = 0; row < count; row++) {
        const int at[] = {(int)(row / rows[1] * problem->shape[0] / rows[0]),
                          (int)(row % rows[1] * problem->shape[1] / rows[1])};
        paint_row_of_shapes(draw->book, &grid, map, at, values);
        // Only changes count, so a uniform medium has one hash, with shapes or without.
        for (int z = 0; z < cells; z++) {
            if (values[z] != last) hash = add_number(add_number(hash, (double)(row * cells + z)), values[z]);
            last = values[z];
        }
    }
    free(values);
    return hash;
}

uint64_t content_hash(const Draw *draw) {
    const Problem *problem = draw->problem;
    const Recipe *recipe = recipe_latest(draw->book);
    // The sum keeps only its leading bits, which do not depend on the order of its terms.
    int exponent = 0;
    double sources =
        frexp(sum_of_sources(draw->book, problem, recipe) + draw->uniqueness->shared_entries, &exponent);
    uint64_t hash = add_number(add_number(HASH_START, round(sources * 0x1p30)), exponent);
    hash = hash_bytes(hash, recipe->scalars, sizeof recipe->scalars);
    if (problem_is_vector(problem)) hash = hash_bytes(hash, recipe->direction, sizeof recipe->direction);
    for (int64_t r = draw->book->receiver_count - survey_telling_receivers(draw);
         r < draw->book->receiver_count; r++)
        hash = add_position(hash, problem, draw->book->receivers[r].along);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (problem_has_material(problem, m)) hash = add_medium(hash, draw, m);
    return hash;
}
