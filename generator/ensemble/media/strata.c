// Ground that was laid down in layers, folded, and then faulted. kernels/render/strata.h has the equations.
#include "kernels/render/strata.h"

#include "generator/ensemble/media/medium.h"

enum { MAX_STRATA = 256, MAX_FOLDS = 16, MAX_FAULTS = 16 };
enum { ORDER_ANY, ORDER_RISING, ORDER_FALLING };

typedef struct {
    Distribution count, thickness, ripple, folds, fold_height, fold_cycles, faults, fault_dip, fault_slip;
    int axis;
    unsigned order;
} Strata;

static const Key keys[] = {
    {KEY(Strata, count), "{'integers': [3, 8]}", "How many layers.", 1, MAX_STRATA, KEY_WHOLE},
    {"axis", &key_word, offsetof(Strata, axis), "'x'", "The axis of depth.", .words = axis_words,
     .check = check_axis},
    {KEY(Strata, order), "'any'", "Of the layers' values, with depth.", WORDS("any", "rising", "falling")},
    {KEY(Strata, thickness), "{'uniform': [1, 3]}",
     "Of each layer, relative to the others. Together they fill the depth.", 1e-6, 1e6},
    {KEY(Strata, ripple), "0",
     "The height of each interface's own waves. At 1 they can just touch those of the next.", 0, 1},
    {KEY(Strata, folds), "{'integers': [1, 2]}", "How many sines bend all the layers alike.", 0, MAX_FOLDS,
     KEY_WHOLE},
    {KEY(Strata, fold_height), "{'uniform': [0.02, 0.07]}",
     "Each sine's amplitude, as a fraction of the depth.", 0, 1},
    {KEY(Strata, fold_cycles), "{'uniform': [0.5, 3]}", "Each sine's periods across the domain.", 0, 1000},
    {KEY(Strata, faults), "{'integers': [0, 2]}", "How many faults.", 0, MAX_FAULTS, KEY_WHOLE},
    {KEY(Strata, fault_dip), "{'uniform': [45, 135]}",
     "Each fault's angle to the surface, in degrees. Below 90 it is a normal fault, and above a reverse one.",
     1, 179},
    {KEY(Strata, fault_slip), "{'uniform': [0.08, 0.2]}",
     "How far one side has sunk along each fault, as a fraction of the depth.", 0, 1},
    {0},
};

static void draw_bearing(const Draw *draw, Random random, const char *purpose, uint32_t component, int down,
                         double direction[MAX_DIMS]) {
    int dims = draw->problem->dims;
    double turns = random_uniform(random, purpose, component);
    if (dims == 2) {
        direction[1 - down] = turns < 0.5 ? 1 : -1;
        return;
    }
    direction[(down + 1) % 3] = cos_turns(turns);
    direction[(down + 2) % 3] = sin_turns(turns);
}

// Component 0 is a fold's, and the others are an interface's ripples.
static Fold draw_sine(Draw *draw, Random random, uint32_t component, int down, double height, double cycles) {
    Fold fold = {.height = height, .phase = random_uniform(random, "fold phase", component)};
    draw_bearing(draw, random, "fold bearing", component, down, fold.wave);
    for (int a = 0; a < draw->problem->dims; a++) fold.wave[a] *= cycles / problem_length(draw->problem, a);
    draw_record(draw, "{'height': %g, 'wave': %p, 'phase': %g}", fold.height, fold.wave, fold.phase);
    return fold;
}

static Fold draw_fold(Draw *draw, const Strata *strata, uint32_t number) {
    Random random = draw_geometry(draw, number);
    double depth = problem_length(draw->problem, strata->axis);
    return draw_sine(draw, random, 0, strata->axis,
                     depth * random_from(random, "fold_height", 0, &strata->fold_height),
                     random_from(random, "fold_cycles", 0, &strata->fold_cycles));
}

// A fault passes through the middle three fifths of the width, at half the depth.
static Slip draw_fault(Draw *draw, const Strata *strata, uint32_t number) {
    const Problem *problem = draw->problem;
    Random random = draw_geometry(draw, number);
    double dip = random_from(random, "fault_dip", 0, &strata->fault_dip), sine = sin_turns(dip / 360),
           cosine = cos_turns(dip / 360);
    double slip =
        problem_length(problem, strata->axis) * random_from(random, "fault_slip", 0, &strata->fault_slip);
    double toward[MAX_DIMS] = {0}, position[MAX_DIMS] = {0};
    draw_bearing(draw, random, "fault bearing", 0, strata->axis, toward);
    Slip fault = {0};
    for (int a = 0; a < problem->dims; a++) {
        bool is_down = a == strata->axis;
        position[a] = problem_length(problem, a) *
                      (is_down ? 0.5 : 0.2 + 0.6 * random_uniform(random, "fault position", (uint32_t)a));
        fault.normal[a] = is_down ? -cosine : sine * toward[a];
        fault.slip[a] = slip * (is_down ? sine : cosine * toward[a]);
    }
    fault.offset = dot_product(fault.normal, position);
    draw_record(draw, "{'dip': %g, 'position': %p, 'normal': %p, 'slip': %p}", dip, position, fault.normal,
                fault.slip);
    return fault;
}

// Sines of 1, 2 and 3 periods. Their heights add up to `ripple` times `room`, half the thinner layer.
static void draw_ripples(Draw *draw, const Strata *strata, uint32_t number, double room, Stratum *stratum) {
    Random random = draw_geometry(draw, number);
    stratum->reach = room * random_from(random, "ripple", 0, &strata->ripple);
    double weights[RIPPLES], total = 0;
    for (uint32_t r = 0; r < RIPPLES; r++)
        total += weights[r] = (1 - random_uniform(random, "ripple height", r)) / (r + 1);
    draw_record(draw, "'ripples': [");
    for (uint32_t r = 0; r < RIPPLES && stratum->reach > 0; r++)
        stratum->ripples[r] =
            draw_sine(draw, random, r + 1, strata->axis, stratum->reach * weights[r] / total, r + 1);
    draw_record(draw, "]");
}

// Fills in all layers but the first, whose value it returns.
static double draw_layers(Draw *draw, const Part *part, uint32_t count, Stratum *tops) {
    const Strata *strata = part->settings;
    double values[MAX_STRATA] = {0}, thicknesses[MAX_STRATA] = {0}, total = 0, depth = 0;
    double sign = strata->order == ORDER_FALLING ? -1 : 1;
    for (uint32_t n = 0; n < count; n++) {
        values[n] = sign * draw_in_range(draw, part, n);
        total += thicknesses[n] = random_from(draw_geometry(draw, n), "thickness", 0, &strata->thickness);
    }
    if (strata->order != ORDER_ANY) sort_rising(values, count);
    double unit = problem_length(draw->problem, strata->axis) / total;
    draw_record(draw, "'count': %g, 'layers': [", (double)count);
    for (uint32_t n = 0; n < count; depth += unit * thicknesses[n], n++) {
        draw_record(draw, "{'top': %g, 'value': %g", depth, sign * values[n]);
        if (n > 0) {
            tops[n - 1] = (Stratum){depth, sign * values[n]};
            draw_ripples(draw, strata, n, unit * fmin(thicknesses[n - 1], thicknesses[n]) / 2, &tops[n - 1]);
        }
        draw_record(draw, "}");
    }
    return sign * values[0];
}

static void draw_strata(Draw *draw, const Part *part) {
    const Strata *strata = part->settings;
    Random random = draw_geometry(draw, 0);
    uint32_t count = (uint32_t)random_from(random, "stratum count", 0, &strata->count);
    uint32_t fold_count = (uint32_t)random_from(random, "folds", 0, &strata->folds);
    uint32_t fault_count = (uint32_t)random_from(random, "faults", 0, &strata->faults);
    Shape *shape = draw_shape(draw, SHAPE_STRATA);
    size_t bytes = fault_count * sizeof(Slip) + fold_count * sizeof(Fold) + count * sizeof(Stratum);
    Slip *faults = draw_checked(draw, recipe_add_table(draw->book, (int64_t)(bytes / sizeof(double))));
    Fold *folds = (Fold *)(faults + fault_count);
    shape->normal[strata->axis] = 1;
    shape->counts[STRATA_FAULTS] = (int)fault_count;
    shape->counts[STRATA_FOLDS] = (int)fold_count;
    shape->counts[STRATA_TOPS] = (int)count - 1;
    shape->value = draw_layers(draw, part, count, (Stratum *)(folds + fold_count));
    draw_record(draw, "], 'folds': [");
    for (uint32_t n = 0; n < fold_count; n++) folds[n] = draw_fold(draw, strata, n);
    draw_record(draw, "], 'faults': [");
    for (uint32_t n = 0; n < fault_count; n++) faults[n] = draw_fault(draw, strata, n);
    draw_record(draw, "]");
}

const PartType strata_medium = {"strata", "Layers of random values, with folds and faults.", keys,
                                sizeof(Strata), draw_strata};
