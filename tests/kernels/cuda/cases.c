#include "tests/kernels/cuda/cases.h"

#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/equations/advection/advection.h"
#include "kernels/equations/heat/heat.h"
#include "kernels/solver/solver.h"

// clang-format off
#define BOTH "resident marching"
#define LINKS .has_links = true
#define LOSS .has_loss = true
#define HEAT .equation = (&heat_equation)
#define ADVECTION .equation = (&advection_equation)
#define MODES .method = METHOD_MODES
#define LENGTHY .lengthy = true

const Case cases[] = {
    // name                         kernels     rounds, dims, least, most
    {"one step",                    BOTH,       1,  2, 8,   12,  .steps = 1},
    {"2D",                          BOTH,       36, 2, 8,   41},
    {"2D, links",                   "marching", 15, 2, 8,   41,  LINKS},
    {"2D, attenuation",             BOTH,       6,  2, 8,   31,  LOSS},
    {"2D, heat",                    BOTH,       6,  2, 8,   41,  HEAT},
    {"2D, the fullest block",       BOTH,       1,  2, 104, 104, .radius = 6, .steps = 2, .samples = 1, .layer = 26},
    {"2D, two launches",            BOTH,       1,  2, 8,   8,   .radius = 1, .steps = 4100, .samples = 1},
    {"2D, beyond a block",          "marching", 1,  2, 161, 170, .radius = 2, .steps = 2, .samples = 1, .layer = 10},
    {"3D",                          "marching", 12, 3, 8,   11,  .steps = 4},
    {"3D, links",                   "marching", 5,  3, 8,   11,  .steps = 4, LINKS},
    {"3D, links, attenuation",      "marching", 2,  3, 8,   11,  .steps = 4, LINKS, LOSS},
    {"3D, two tiles",               "marching", 1,  3, 29,  30,  .radius = 2, .steps = 2, .samples = 1, .layer = 5},
    {"3D, heat",                    "marching", 3,  3, 8,   17,  HEAT},
    {"float64",                     "",         4,  2, 8,   21,  .precision = FLOAT64},
    {"float64, links",              "",         2,  2, 8,   21,  .precision = FLOAT64, LINKS},
    {"advection",                   "",         2,  2, 8,   41,  ADVECTION},
    {"advection, 3D",               "",         1,  3, 8,   13,  ADVECTION},
    {"modes",                       "",         8,  2, 8,   70,  MODES},
    {"modes, 3D, float64",          "",         3,  3, 8,   17,  MODES, .precision = FLOAT64},
    {"modes, heat",                 "",         6,  2, 8,   41,  MODES, HEAT},
    {"modes, advection",            "",         2,  3, 8,   17,  MODES, ADVECTION},
    {"many blocks",                 BOTH,       12, 2, 60,  85,  .steps = 300, .samples = 150, LENGTHY},
    {"many full blocks",            BOTH,       4,  2, 104, 104, .radius = 6, .steps = 300, .samples = 150, .layer = 26, LENGTHY},
    {"many blocks, attenuation",    BOTH,       6,  2, 60,  85,  .steps = 300, .samples = 150, LOSS, LENGTHY},
    {"long marches",                "marching", 6,  2, 700, 999, .steps = 40, .samples = 8, LENGTHY},
    {"long marches, links",         "marching", 5,  2, 700, 999, .steps = 40, .samples = 8, LINKS, LENGTHY},
    {"long marches, 3D",            "marching", 6,  3, 100, 160, .steps = 10, LENGTHY},
    {"long marches, 3D, links",     "marching", 5,  3, 100, 160, .steps = 10, LINKS, LENGTHY},
    {"many modes",                  "",         2,  2, 400, 512, .samples = 20, MODES, LENGTHY},
};
// clang-format on

const int case_count = COUNT_OF(cases);

typedef uint32_t Dice;

static int between(Dice *dice, int least, int most) {
    *dice = *dice * 1664525 + 1013904223;
    return least + (int)(*dice >> 12) % (most - least + 1);
}

static bool one_in(Dice *dice, int count) {
    return between(dice, 1, count) == 1;
}

// By the case's name, so that a new case changes no other.
static Dice dice_of(const Case *self, int round) {
    Dice dice = 2654435761U * (Dice)(round + 1);
    for (const char *letter = self->name; *letter; letter++) dice = 31 * dice + (Dice)*letter;
    return dice;
}

static void draw_sides(Dice *dice, const Case *self, Problem *problem, int axis) {
    Side *sides = problem->sides[axis];
    unsigned allowed = problem->equation->sides & ~(1U << SIDE_PERIODIC);
    if (self->method == METHOD_MODES) allowed &= ~(1U << SIDE_OPEN);
    if (self->layer) allowed = 1U << SIDE_OPEN;
    if (!allowed || (!self->layer && one_in(dice, 4))) return;
    for (int end = 0; end < 2; end++)
        while (!(allowed >> sides[end] & 1)) sides[end] = (Side)between(dice, SIDE_WALL, SIDE_FIXED);
}

static void draw_medium(Dice *dice, const Case *self, Problem *problem) {
    Variation most = self->method == METHOD_MODES ? VARIES_BY_SAMPLE : VARIES_BY_CELL;
    problem->variation[MAP_SPEED] = one_in(dice, 3) ? SAME_EVERYWHERE : most;
    problem->variation[MAP_DENSITY] = self->has_links ? VARIES_BY_CELL : SAME_EVERYWHERE;
    for (MapNumber m = MAP_SPEED; m <= MAP_DENSITY; m++) {
        problem->bounds.maps[m] = (Range){problem->variation[m] == SAME_EVERYWHERE ? 1 : 0.6, 1};
        problem->is_smooth[m] = one_in(dice, 2);
    }
}

static void draw_loss(Dice *dice, Problem *problem) {
    problem->variation[MAP_QUALITY] = one_in(dice, 2) ? SAME_EVERYWHERE : VARIES_BY_CELL;
    problem->bounds.maps[MAP_QUALITY] =
        (Range){problem->variation[MAP_QUALITY] == SAME_EVERYWHERE ? 40 : 20, 40};
    problem->reference_frequency = 8;
    problem->plan.relaxations = between(dice, 1, 8);
    problem->plan.loss_band[0] = 20;
    problem->plan.loss_band[1] = 60;
}

static void draw_survey(Dice *dice, const Case *self, Problem *problem) {
    bool may_sound = self->method == METHOD_STEPS;
    problem->shots = may_sound && one_in(dice, 4) ? between(dice, 1, 3) : 0;
    problem->has_emitters = problem->shots || (may_sound && one_in(dice, 2));
    problem->receivers = problem->shots || (may_sound && one_in(dice, 2)) ? between(dice, 1, 41) : 0;
    problem->starts_moving = !problem->shots && one_in(dice, 3);
    problem->stores[1] = !problem->shots && one_in(dice, 3);
}

static void draw_times(Dice *dice, const Case *self, Problem *problem) {
    problem->frames = self->steps || problem->shots ? 2 : between(dice, 2, 5);
    problem->steps = self->steps ? self->steps : (problem->frames - 1) * between(dice, 1, 9);
    problem->every = between(dice, 1, 3);
    if (problem->steps % problem->every) problem->every = 1;
}

static void draw_steps(Dice *dice, const Case *self, int round, Problem *problem) {
    static const int radii[] = {1, 2, 3, 4, 6, 8};
    Plan *plan = &problem->plan;
    plan->radius = self->equation ? 1 : self->radius ? self->radius : radii[round % 6];
    plan->dt = problem->dt;
    if (self->equation)
        problem->scheme = self->equation == &heat_equation ? SCHEME_EULER : SCHEME_LEAPFROG;
    else if (!self->has_loss && (one_in(dice, 3) || (self->steps > 1000 && !self->lengthy)))
        problem->scheme = one_in(dice, 2) ? SCHEME_VERLET : SCHEME_LEAPFROG;
    bool is_auto = problem->scheme == SCHEME_AUTO, is_sharp = problem_has_sharp_density(problem);
    if (!is_auto && self->has_links) plan->radius = min_int(plan->radius, 4);
    problem->order = is_auto ? 2 : 2 * min_int(plan->radius, 4);
    // Each stride adds steps beyond the end, which the larger meshes have no time for.
    plan->stride = !is_auto ? 0 : self->steps && !self->lengthy ? 1 : between(dice, 1, 3);
    plan->band = is_auto && !is_sharp && plan->radius > 2 ? 0.1 * between(dice, 5, 9) : 0;
    for (int a = 0; a < problem->dims; a++) {
        if (is_auto && !is_sharp && !self->layer)
            plan->cells[a] = max_int(plan->cells[a] * between(dice, 75, 110) / 100, MAX_RADIUS);
        for (int end = 0; end < 2; end++)
            if (problem->sides[a][end] == SIDE_OPEN)
                plan->layer[a] += between(dice, 3, 23 - 6 * problem->dims);
        if (self->layer) plan->layer[a] = self->layer;
        plan->margin = problem_has_links(problem) ? mesh_radius(problem) : 0;
        plan->layer[a] += plan->margin * problem_open_sides(problem, a);
    }
}

Problem case_problem(const Case *self, int round) {
    Dice dice = dice_of(self, round);
    Problem problem = {.equation = self->equation ? self->equation : &acoustic_equation,
                       .dims = self->dims,
                       .spacing = {0.01, 0.01, 0.01},
                       .dt = 0.0025,
                       .tolerance = 0.01,
                       .order = 2,
                       .refine = 1,
                       .precision = self->precision,
                       .dtype = one_in(&dice, 8) ? FLOAT16 : self->precision,
                       .plan = {self->method, self->precision}};
    problem.mantissa_bits = number_type_mantissa_bits(problem.dtype);
    bool is_averaged = one_in(&dice, 8);
    for (int a = 0; a < problem.dims; a++) {
        problem.shape[a] = problem.plan.cells[a] = between(&dice, self->least, self->most);
        problem.stored_shape[a] = is_averaged ? between(&dice, 4, problem.shape[a]) : problem.shape[a];
        problem.bounds.scalars[0][a] = (Range){0, self->equation == &heat_equation ? 0.005 : 0.7 - 0.3 * a};
        draw_sides(&dice, self, &problem, a);
        if (self->method == METHOD_MODES && one_in(&dice, 2))
            problem.plan.cells[a] = problem.shape[a] / 2 | 1;
    }
    if (!self->equation) {
        draw_medium(&dice, self, &problem);
        draw_survey(&dice, self, &problem);
        if (self->has_loss) draw_loss(&dice, &problem);
    }
    draw_times(&dice, self, &problem);
    if (self->method == METHOD_STEPS) draw_steps(&dice, self, round, &problem);
    return problem;
}

// Like the latest one, but anywhere, so that some share cells.
static bool scatter_emitters(Dice *dice, RecipeBook *book, const Problem *problem) {
    for (int e = between(dice, 0, 9); e > 0; e--) {
        Emitter *emitter = recipe_add_emitter(book);
        if (!emitter) return false;
        *emitter = emitter[-1];
        for (int a = 0; a < problem->dims; a++)
            emitter->position.along[a] = between(dice, 0, 10 * problem->shape[a]) * problem->spacing[a] / 10;
    }
    return true;
}

bool case_recipes(const Case *self, int round, const Problem *problem, RecipeBook *book) {
    Dice dice = ~dice_of(self, round);
    int samples = self->samples ? self->samples : between(&dice, 1, 5 - self->dims);
    for (int s = 0; s < samples; s++)
        if (!recipe_add_test_pattern(book, problem, s % 7) ||
            (problem->has_emitters && !problem->shots && !scatter_emitters(&dice, book, problem)))
            return false;
    return true;
}
