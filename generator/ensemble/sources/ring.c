// A circle, or in 3D a sphere. At the distance r from its centre it is
//     amplitude exp(-((r - radius) / width)^2)
// A point is the same with no radius.
#include "generator/ensemble/sources/pulse.h"

#define USUAL_RADIUS 0.1
#define RADIUS_IN_WIDTHS 5

// If the user gave a width, the default radius is USUAL_RADIUS, provided that it fits the grid.
static double usual_radius(const Reader *reader) {
    bool has_own_width = !json_marked(json_get(reader->parent, "width"), MARK_SUPPLIED);
    bool fits = USUAL_RADIUS >= problem_widest_cell(reader->problem) / 2 &&
                USUAL_RADIUS <= problem_longest_side(reader->problem) / 2;
    return has_own_width && fits ? USUAL_RADIUS : RADIUS_IN_WIDTHS * pulse_usual_width(reader);
}

static void check_radius(Reader *reader, cJSON *node) {
    double diagonal = domain_diagonal(reader->problem),
           largest = likely_range(&((const Pulse *)reader->object)->radius, 0).high;
    if (largest > fmax(diagonal, RADIUS_IN_WIDTHS * pulse_usual_width(reader)))
        reader_fail(reader, node,
                    "a ring can lie wholly outside the domain, whose diagonal is %g; a radius is a length in "
                    "the units of grid.spacing",
                    diagonal);
    // A tuned config must keep it, since the default radius depends on whether the width was typed.
    json_place(node, json_line(node), 0);
}

static void derive_centre(const Reader *reader, Text *fallback) {
    pulse_default_position(reader->problem, reader->object, problem_is_vector(reader->problem), fallback);
}

static const Key point_keys[] = {{INCLUDE(width_keys)}, PLACE_KEYS(derive_centre, KEY_OFF_ZERO_SIDES), {0}};
static const Key ring_keys[] = {
    {INCLUDE(width_keys)},
    {KEY(Pulse, radius), NULL,
     "The distance of its crest from its position. By default 0.1, or else five default widths.", 0, 10,
     KEY_LENGTH, .usual = usual_radius, .check = check_radius},
    PLACE_KEYS(derive_centre, KEY_OFF_ZERO_SIDES),
    {0},
};

static void draw_ring(Draw *draw, const Part *part) {
    const Pulse *ring = part->settings;
    Shape *shape = pulse_draw(draw, ring, SHAPE_SHELL);
    if (ring->radius.kind) shape->radius = draw_value(draw, "radius", &ring->radius);
    shell_meet_sides(draw->problem, shape);
}

const PartType point_source = {"point",    "A Gaussian of the distance to a point.",
                               point_keys, sizeof(Pulse),
                               draw_ring,  .can_avoid_obstacles = true};
const PartType ring_source = {"ring",    "A Gaussian of the distance to a circle, or in 3D a sphere.",
                              ring_keys, sizeof(Pulse),
                              draw_ring, .can_avoid_obstacles = true};
