// A circle, or in 3D a sphere. At the distance r from its centre it is
//     amplitude exp(-((r - radius) / width)^2)
#include "generator/ensemble/sources/pulse.h"
#include "generator/ensemble/sources/sides.h"

#define USUAL_RADIUS 0.1
#define RADIUS_IN_WIDTHS 5

// Beside a width of the user's own, the usual radius stays wherever the grid can hold it.
static void derive_radius(const Reader *reader, const void *object, Text *fallback) {
    const Problem *problem = reader->problem;
    bool has_own_width = ((const Pulse *)object)->has_own_width;
    bool fits =
        USUAL_RADIUS >= problem_widest_cell(problem) / 2 && USUAL_RADIUS <= problem_longest_side(problem) / 2;
    text_add_number(fallback,
                    has_own_width && fits ? USUAL_RADIUS : RADIUS_IN_WIDTHS * pulse_default_width(problem));
}

static bool check_radius(Reader *reader, cJSON *node, void *object) {
    double diagonal = domain_diagonal(reader->problem);
    return likely_range(&((const Pulse *)object)->radius, 0).high <=
               fmax(diagonal, RADIUS_IN_WIDTHS * pulse_default_width(reader->problem)) ||
           reader_fail(reader, node,
                       "a ring can lie wholly outside the domain, whose diagonal is %g; a radius is a "
                       "length in the units of grid.spacing",
                       diagonal);
}

static const Key keys[] = {
    WIDTH_KEY,
    {"radius", &key_distribution, offsetof(Pulse, radius), NULL,
     "The distance of its crest from its position. By default 0.1, or else five default widths.", 0, 10,
     KEY_LENGTH, .derive = derive_radius, .check = check_radius},
    PLACE_KEYS(pulse_derive_position, pulse_check_centre),
    {0},
};

// The resolved config always has a width, and so may imply another default radius. So the radius counts as
// typed.
static bool check_ring(Reader *reader, cJSON *node, Part *part) {
    (void)reader, (void)part;
    cJSON *radius = cJSON_GetObjectItem(node, "radius");
    json_place(radius, json_line(radius), 0);
    return true;
}

static bool draw_ring(Draw *draw, const Part *part) {
    const Pulse *ring = part->settings;
    Shape *shape = pulse_draw(draw, ring, SHAPE_SHELL);
    if (!shape) return false;
    shape->radius = draw_value(draw, "radius", &ring->radius);
    shell_meet_sides(draw->problem, shape);
    return true;
}

const PartType ring_source = {"ring",
                              "A Gaussian of the distance to a circle, or in 3D a sphere.",
                              keys,
                              sizeof(Pulse),
                              draw_ring,
                              check_ring,
                              .can_avoid_obstacles = true};
