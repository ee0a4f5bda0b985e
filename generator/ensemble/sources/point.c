// A Gaussian of the distance r to a point:
//     amplitude exp(-(r / width)^2)
#include "generator/ensemble/sources/pulse.h"
#include "generator/ensemble/sources/sides.h"

static const Key keys[] = {WIDTH_KEY, PLACE_KEYS(pulse_derive_position, pulse_check_centre), {0}};

static bool draw_point(Draw *draw, const Part *part) {
    Shape *shape = pulse_draw(draw, part->settings, SHAPE_SHELL);
    if (shape) shell_meet_sides(draw->problem, shape);
    return shape != NULL;
}

const PartType point_source = {"point",    "A Gaussian of the distance to a point.",
                               keys,       sizeof(Pulse),
                               draw_point, .can_avoid_obstacles = true};
