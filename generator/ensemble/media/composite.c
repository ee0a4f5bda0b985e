// Media that are made of others.
#include "generator/ensemble/media/medium.h"

// ---- One of n media, each with the probability 1 / n

typedef LIST(Part) Choice;

static const KeyType key_media = {LIST_OF(key_material, 1, ANY_LENGTH, "a list of one or more media")};
static const Key choice_keys[] = {
    {"media", &key_media, 0, NULL, "Numbers, distributions or typed media, each as likely.", 0, MEDIUM_MAX,
     KEY_BOUNDED | KEY_REQUIRED},
    {0},
};

static void draw_choice(Draw *draw, const Part *part) {
    const Choice *choice = part->settings;
    uint32_t index = (uint32_t)(choice->count * random_uniform(draw_geometry(draw, 0), "choice", 0));
    draw_record(draw, "'index': %g", (double)index);
    draw_inner(*draw, "medium", &choice->items[index], index + 1);
}

const PartType choice_medium = {"choice",
                                "One of several media, picked for each sample.",
                                choice_keys,
                                sizeof(Choice),
                                draw_choice,
                                .is_smooth = true,
                                .only_combines = true};

// ---- Two media that meet at a straight cut: the first where x[axis] < cut, and the second elsewhere

enum { ANY_AXIS = MAX_DIMS };

typedef struct {
    unsigned axis;
    Distribution cut;
    Part first, second;
} Halves;

static const Key halves_keys[] = {
    {KEY(Halves, axis), "'any'", "The axis along which the halves follow one another.",
     WORDS("x", "y", "z", "any"), .check = check_axis},
    {KEY(Halves, cut), "{'uniform': [0.1, 0.9]}", "Where they meet, as a fraction of that axis.", 0, 1},
    {"first", &key_material, offsetof(Halves, first), NULL,
     "Before the cut: a number, a distribution or a typed medium.", 0, MEDIUM_MAX,
     KEY_BOUNDED | KEY_REQUIRED},
    {"second", &key_material, offsetof(Halves, second), NULL,
     "Beyond the cut. By default another draw of the first.", 0, MEDIUM_MAX, KEY_BOUNDED},
    {0},
};

static void draw_halves(Draw *draw, const Part *part) {
    const Halves *halves = part->settings;
    Random random = draw_geometry(draw, 0);
    int axis = (int)(halves->axis == ANY_AXIS ? draw->problem->dims * random_uniform(random, "cut axis", 0)
                                              : halves->axis);
    double cut = problem_length(draw->problem, axis) * random_from(random, "cut", 0, &halves->cut);
    draw_record(draw, "'axis': %s, 'cut': %g", axis_words[axis], cut);
    Range before[MAX_DIMS], beyond[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++)
        before[a] = beyond[a] = draw->region ? draw->region[a] : (Range){-INFINITY, INFINITY};
    before[axis].high = fmin(before[axis].high, cut);
    beyond[axis].low = fmax(beyond[axis].low, cut);
    Draw first = *draw, second = *draw;
    first.region = before;
    second.region = beyond;
    draw_inner(first, "first", &halves->first, 1);
    draw_inner(second, "second", halves->second.map ? &halves->second : &halves->first, 2);
}

const PartType halves_medium = {"halves",    "Two media that meet at a straight cut.",
                                halves_keys, sizeof(Halves),
                                draw_halves, .only_combines = true};
