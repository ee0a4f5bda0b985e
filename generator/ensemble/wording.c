#include "generator/ensemble/wording.h"

enum { CHOICES_LISTED = 8 };

void word_equation(Text *text, const Ensemble *ensemble) {
    text_printf(text, "%dD %s", ensemble->problem.dims, ensemble->equation_type->subject);
}

void word_shape(Text *text, const int *shape, int dims) {
    for (int axis = 0; axis < dims; axis++) text_printf(text, "%s%d", axis ? " × " : "", shape[axis]);
}

void word_boundary(Text *text, const Problem *problem) {
    bool alike = sides_are_alike(problem);
    if (alike) text_add(text, side_names[problem->sides[0][0]]);
    for (int axis = 0; !alike && axis < problem->dims; axis++) {
        const Side *sides = problem->sides[axis];
        text_printf(text, "%s%c %s", axis ? ", " : "", "xyz"[axis], side_names[sides[0]]);
        if (sides[1] != sides[0]) text_printf(text, " and %s", side_names[sides[1]]);
    }
}

void word_count(Text *text, int64_t count, const char *singular) {
    if (count >= 1000) {
        word_count(text, count / 1000, NULL);
        text_printf(text, ",%03d", (int)(count % 1000));
    } else {
        text_printf(text, "%d", (int)count);
    }
    if (singular) text_printf(text, " %s%s", singular, count == 1 ? "" : "s");
}

void word_distribution(Text *text, const Distribution *distribution) {
    DistributionKind kind = distribution->kind;
    if (kind == DISTRIBUTION_NORMAL)
        text_printf(text, "%g ± %g (normal)", distribution->mean, distribution->deviation);
    else if (kind == DISTRIBUTION_ABSENT || kind == DISTRIBUTION_CONSTANT)
        text_printf(text, "%g", distribution->low);
    else if (kind != DISTRIBUTION_CHOICE)
        text_printf(text, "%g to %g%s", distribution->low, distribution->high,
                    kind == DISTRIBUTION_LOGUNIFORM ? " (log-uniform)" : "");
    for (int i = 0; i < distribution->choice_count && i < CHOICES_LISTED; i++)
        text_printf(text, "%s%g", i ? " or " : "", distribution->choices[i]);
    if (distribution->choice_count > CHOICES_LISTED) text_add(text, " or …");
}

void word_medium(Text *text, const Ensemble *ensemble, MapNumber map) {
    const Problem *problem = &ensemble->problem;
    Range range = problem->bounds.maps[map];
    if (problem->equation->materials[map].is_mask) {
        text_printf(text, "1 in %s obstacles, where the field is 0",
                    problem->obstacles == SIDE_WALL ? "rigid" : "free");
        if (problem->solid_density)
            text_printf(text, " and the stored density is %g", problem->solid_density);
    } else if (ensemble->family_materials) {
        text_printf(text, "%g", range.low);
        if (range.low < range.high) text_printf(text, " to %g, depending on the family", range.high);
    } else if (problem->variation[map] == VARIES_BY_CELL) {
        text_printf(text, "%g to %g, varying in space", range.low, range.high);
    } else {
        word_distribution(text, &ensemble->materials[map].value);
        if (range.low < range.high) text_add(text, ", one value a sample");
    }
}

void word_times(Text *text, const Problem *problem) {
    Range ends = problem->bounds.scalars[SCALAR_END][0];
    if (problem_draws_end(problem))
        text_printf(text,
                    "from t = 0 to each sample's `end_time`, which lies from %g to %g; `/time` holds the "
                    "frames' shares of it",
                    ends.low, ends.high);
    else if (!problem->frequency_count)
        text_printf(text, "from t = 0 to t = %g", problem_end(problem));
    for (int f = 0; f < problem->frequency_count; f++)
        text_printf(text, "%s%g", f ? ", " : "", problem->frequencies[f]);
}

void word_plan(Text *text, const Problem *problem) {
    const Plan *plan = &problem->plan;
    word_shape(text, plan->cells, problem->dims);
    if (plan->method == METHOD_MODES) {
        text_add(text, " of the domain's own modes");
    } else {
        text_printf(text, " cells, a stencil of radius %d and ", plan->radius);
        if (problem->frequency_count)
            text_add(text, "as many steps as each shot takes to ring down");
        else
            word_count(text, problem_steps_taken(problem), "step");
        if (plan->stride && !problem->frequency_count) text_add(text, " with no error in time");
        if (plan->relaxations) text_add(text, ", and ");
        if (plan->relaxations) word_count(text, plan->relaxations, "relaxation term");
    }
    int layer = 0;
    for (int a = 0; a < problem->dims; a++) layer = plan->layer[a] > layer ? plan->layer[a] : layer;
    if (layer) text_printf(text, ", with %d absorbing cells an axis", layer);
    text_printf(text, ", in %s", number_type_names[plan->precision]);
}
