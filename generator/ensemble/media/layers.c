// Layers of one value each. The interfaces are painted in the order of their depths, each wherever
//     normal . (x - position) >= ripple sin(2 pi (wave . (x - position) + phase))
#include "generator/ensemble/media/medium.h"

enum { MAX_LAYERS = 256 };

typedef struct {
    Distribution count, tilt, curvature;
    int axis;
} Layers;

static const Key keys[] = {
    {KEY(Layers, count), "{'integers': [2, 6]}", "How many layers.", 1, MAX_LAYERS, KEY_WHOLE},
    {"axis", &key_word, offsetof(Layers, axis), "'x'", "The axis along which they follow one another.",
     .words = axis_words, .check = check_axis},
    {KEY(Layers, tilt), "{'uniform': [-10, 10]}", "Of each interface, in degrees.", -80, 80},
    {KEY(Layers, curvature), "{'uniform': [0, 0.04]}",
     "The height of each interface's ripple, as a fraction of the domain's depth.", 0, 1},
    {0},
};

static void draw_interface(const Draw *draw, const Part *part, uint32_t number, double depth) {
    const Layers *layers = part->settings;
    const Problem *problem = draw->problem;
    Random random = draw_geometry(draw, number);
    Shape *shape = draw_shape(draw, SHAPE_LAYER);
    double tilt = random_from(random, "tilt", 0, &layers->tilt),
           curvature = random_from(random, "curvature", 0, &layers->curvature);
    double bearing = problem->dims == 3 ? random_uniform(random, "bearing", 0) : 0, cycles[MAX_DIMS] = {0};
    for (int n = 1; n < problem->dims; n++) {
        int a = (layers->axis + n) % problem->dims;
        shape->position[a] = problem_length(problem, a) / 2;
        shape->normal[a] = sin_turns(tilt / 360) * (n == 1 ? cos_turns(bearing) : sin_turns(bearing));
        // Whole, so that a periodic axis has no seam.
        cycles[a] = 1 + floor(2 * random_uniform(random, "cycles", (uint32_t)a));
        shape->wave[a] = cycles[a] / problem_length(problem, a);
    }
    shape->position[layers->axis] = depth * problem_length(problem, layers->axis);
    shape->normal[layers->axis] = cos_turns(tilt / 360);
    shape->ripple = curvature * problem_length(problem, layers->axis);
    shape->phase = random_uniform(random, "phase", 0);
    shape->value = draw_in_range(draw, part, number);
    draw_record(draw, "{'type': 'interface', 'value': %g, 'position': %p, 'normal': %p", shape->value,
                shape->position, shape->normal);
    draw_record(draw, "'tilt': %g, 'curvature': %g, 'cycles': %p, 'phase': %g}", tilt, curvature, cycles,
                shape->phase);
}

static void draw_layers(Draw *draw, const Part *part) {
    const Layers *layers = part->settings;
    uint32_t count = (uint32_t)random_from(draw_geometry(draw, 0), "layer count", 0, &layers->count);
    double depths[MAX_LAYERS] = {0}, background = draw_in_range(draw, part, 0);
    for (uint32_t n = 1; n < count; n++) depths[n] = random_uniform(draw_geometry(draw, n), "depth", 0);
    sort_rising(depths, count);
    draw_fill(draw, background);
    draw_record(draw, "'count': %g, 'background': %g, 'shapes': [", (double)count, background);
    for (uint32_t n = 1; n < count; n++) draw_interface(draw, part, n, depths[n]);
    draw_record(draw, "]");
}

const PartType layers_medium = {"layers", "Layers of random values, with tilted and curved interfaces.", keys,
                                sizeof(Layers), draw_layers};
