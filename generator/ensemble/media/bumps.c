// Gaussian bumps over a background. At the distance r from its centre, each turns the value v into
//     v + (peak - v) exp(-(r / width)^2)
#include "generator/ensemble/media/medium.h"

typedef struct {
    Distribution count, size;
    int lattice;
    double jitter;
    Part background;
} Bumps;

static const Key keys[] = {
    {KEY(Bumps, count), "{'integers': [1, 5]}", "How many bumps.", 0, 10000, KEY_WHOLE,
     .replaced_by = "lattice"},
    {KEY(Bumps, lattice), NULL,
     "In place of count: cut each axis into this many parts, and put a bump in every box.", 1, 20},
    {KEY(Bumps, jitter), "0.5",
     "How far a bump can lie from its box's centre: 0 is on it, and 1 anywhere in the box.", 0, 1,
     .needs = "lattice", .reason = "without \"lattice\" the bumps lie anywhere"},
    {KEY(Bumps, size), "{'uniform': [0.1, 0.25]}",
     "The distance at which a bump has fallen to 1/e, as a fraction of the domain's shortest side.", 1e-6, 1,
     KEY_BOUNDED},
    {INCLUDE(background_keys), .offset = offsetof(Bumps, background)},
    {0},
};

static void draw_bump(const Draw *draw, const Part *part, uint32_t number) {
    const Bumps *bumps = part->settings;
    const Problem *problem = draw->problem;
    Random random = draw_geometry(draw, number);
    Shape *shape = draw_shape(draw, SHAPE_BUMP);
    for (int a = problem->dims - 1, box = (int)number - 1; a >= 0; a--) {
        double share = random_uniform(random, "bump centre", (uint32_t)a);
        if (bumps->lattice) {
            share = (box % bumps->lattice + 0.5 + bumps->jitter * (share - 0.5)) / bumps->lattice;
            box /= bumps->lattice;
        }
        shape->position[a] = share * problem_length(problem, a);
    }
    shape->width = shortest_side(problem) * random_from(random, "bump size", 0, &bumps->size);
    shape->value = draw_in_range(draw, part, number);
    bool moves = !bumps->lattice || bumps->jitter > 0 || distribution_is_continuous(&bumps->size);
    *draw->random.is_unique |= moves && is_visible(draw, shape);
    draw_record(draw, "{'type': 'bump', 'value': %g, 'position': %p, 'width': %g}", shape->value,
                shape->position, shape->width);
}

static void draw_bumps(Draw *draw, const Part *part) {
    const Bumps *bumps = part->settings;
    int side = bumps->lattice;
    uint32_t count = side ? (uint32_t)(side * side * (draw->problem->dims == 3 ? side : 1))
                          : (uint32_t)random_from(draw_geometry(draw, 0), "bump count", 0, &bumps->count);
    draw_shapes(draw, part, &bumps->background, count, draw_bump);
}

const PartType bumps_medium = {
    "bumps",    "Gaussian bumps over a background, each with a random value at its peak.",
    keys,       sizeof(Bumps),
    draw_bumps, .is_smooth = true};
