// Two media that meet at a straight cut: the first where x[axis] < cut, and the second elsewhere.
#include "generator/ensemble/media/medium.h"

#include <math.h>

enum { ANY_AXIS = MAX_DIMS };

typedef struct {
    int axis;
    Distribution cut;
    Part first, second;
} Halves;

static const Key keys[] = {
    {"axis", &key_word, offsetof(Halves, axis), "\"any\"",
     "The axis along which the halves follow one another.",
     .words = (const char *const[]){"x", "y", "z", "any", NULL}, .check = check_axis},
    {"cut", &key_distribution, offsetof(Halves, cut), "{\"uniform\": [0.1, 0.9]}",
     "Where they meet, as a fraction of that axis.", 0, 1},
    {"first", &key_half_medium, offsetof(Halves, first), NULL,
     "Before the cut: a number, a distribution or a typed medium.", 0, MEDIUM_MAX,
     KEY_BOUNDED | KEY_REQUIRED},
    {"second", &key_half_medium, offsetof(Halves, second), NULL,
     "Beyond the cut. By default another draw of the first.", 0, MEDIUM_MAX, KEY_BOUNDED},
    {0},
};

static bool draw_halves(Draw *draw, const Part *part) {
    const Halves *halves = part->settings;
    Random random = draw_geometry(draw, 0);
    int axis = halves->axis == ANY_AXIS ? (int)(draw->problem->dims * random_uniform(random, "cut axis", 0))
                                        : halves->axis;
    double cut = problem_length(draw->problem, axis) * random_from(random, "cut", 0, &halves->cut);
    json_write_string(draw->record, "axis", axis_words[axis]);
    draw_record(draw, "cut", cut);

    Range before[MAX_DIMS], beyond[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++)
        before[a] = beyond[a] = draw->region ? draw->region[a] : (Range){-INFINITY, INFINITY};
    before[axis].high = fmin(before[axis].high, cut);
    beyond[axis].low = fmax(beyond[axis].low, cut);
    Draw first = *draw, second = *draw;
    first.region = before;
    second.region = beyond;
    return draw_inner(first, "first", &halves->first, 1) &&
           draw_inner(second, "second", halves->second.map ? &halves->second : &halves->first, 2);
}

const PartType halves_medium = {"halves",    "Two media that meet at a straight cut.",
                                keys,        sizeof(Halves),
                                draw_halves, .only_combines = true};
