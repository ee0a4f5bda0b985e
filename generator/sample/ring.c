#include "generator/sample/part.h"

typedef struct {
    Pulse pulse;
    Distribution radius;
} Ring;

static const Key keys[] = {
    PULSE_KEYS,
    {"radius", &key_distribution, offsetof(Ring, radius), "0.1",
     "The distance of its crest from its position.", 0, 10, KEY_LENGTH},
    {0},
};

static bool draw_ring(Draw *draw, const Part *part) {
    const Ring *ring = part->settings;
    Shape *shape = pulse_draw(draw, &ring->pulse, SHAPE_SHELL);
    if (shape) shape->radius = draw_value(draw, "radius", &ring->radius);
    return shape != NULL;
}

const PartType ring_source = {"ring", "A Gaussian of the distance to a circle, or in 3D a sphere.", keys,
                              sizeof(Ring), draw_ring};
