// The acoustic equation (acoustic.h): its stable step, its start, and its table.
#include "kernels/equations/acoustic/acoustic.h"

#include "kernels/equations/description.h"
#include "kernels/steps/stencil.h"

// The limit is a bound on the staggered differences, term by term. That of the nearest neighbours is the same
// at any contrast, since a face's density is their mean; a farther term can grow by the contrast's root. With
// one bulk modulus K every term is sqrt(K / rho) for some face's density, so no contrast can raise it. The
// second differences of a constant density, and those through obstacles, are stable up to the same limit.
static Stability stability(const Problem *problem, const Bounds *bounds) {
    double weights[1 + MAX_RADIUS];
    stencil_staggered(problem->order / 2, 0, weights);
    double sum =
        weights[1] /
        sqrt(problem->scheme == SCHEME_CHEBYSHEV && medium_is_interpolated(problem) ? LEAST_OF_MEAN : 1);
    double contrast = bounds->has_one_modulus ? 1 : problem_contrast(problem, bounds, MAP_DENSITY);
    for (int j = 2; j <= problem->order / 2; j++) sum += sqrt(contrast) * fabs(weights[j]);
    return (Stability){bounds->maps[MAP_SPEED].high / problem_stable_cell(problem),
                       1 / (sqrt(problem->dims) * sum)};
}

static bool factor_varies(const Problem *problem) {
    return problem->variation[MAP_SPEED] == VARIES_BY_CELL || problem_has_links(problem) ||
           medium_loss_varies(problem);
}

// With attenuation it depends on the plan's own step, for which the terms are fitted.
static double longest_step(const Problem *problem) {
    bool is_fitted = problem->plan.relaxations && problem->plan.dt > 0;
    return medium_longest_step(problem) / (is_fitted ? relaxation_fit(problem).speed_up : 1);
}

static double loss_error(const Problem *problem) {
    return relaxation_fit(problem).error;
}

static void lay_out(Steps *steps, Arena *arena) {
    acoustics_of(steps)->start_sizes = smoothing_lay_out(steps->problem, arena);
    medium_lay_out(steps, arena);
    velocity_lay_out(steps, arena);
}

static void open_tables(Steps *steps) {
    medium_open(steps);
    velocity_open(steps);
}

static void load(Steps *steps) {
    smoothing_run(steps->simulation, steps->workspace->work, acoustics_of(steps)->start_sizes);
    medium_load(steps);
    velocity_load(steps);
    medium_load_loss(steps);
}

// From rest, the field a step before the start is the one a step after: p + factor L p / 2. Leapfrog leaves
// that half out. A bare step from two equal fields gives twice the term, and leaves p in `before`.
static void start(Steps *steps) {
    Wave *wave = &steps->wave;
    CellBox on = on_samples(steps);
    steps_take_start(steps);
    array_copy(on, wave->before, wave->now);
    if (!steps->timing.kicks_first) {
        steps_take_bare_step(steps);
        wave_swap(wave);
        array_mix(on, wave->before, 0.5, wave->before, 0.5, wave->now);
        wave->has_ghosts = false;
    }
    if (steps->problem->starts_moving)
        array_add(on, wave->before, -steps->direction, acoustics_of(steps)->rate);
}

static const struct StepRules stepping = {
    .factor_varies = factor_varies,
    .longest_step = longest_step,
    .lay_out = lay_out,
    .open = open_tables,
    .load = load,
    .start = start,
    .end_frame = velocity_end_frame,
    .read = velocity_read,
    .points = &acoustic_points,
    .adjoint = &acoustic_adjoint,
};

const Equation acoustic_equation = {
    .name = "acoustic",
    .fields = {{"pressure", AT_CELLS},
               {"velocity",
                ON_FACES,
                {"velocity_x", "velocity_y", "velocity_z"},
                1U << MAP_SPEED | 1U << MAP_DENSITY}},
    .materials = {[MAP_SPEED] = {"speed_of_sound", AT_CELLS},
                  [MAP_DENSITY] = {"density", ON_FACES},
                  [MAP_SOLID] = {"solid", .is_optional = true, .is_mask = true},
                  [MAP_QUALITY] = {"quality", .is_optional = true, .loss = LOSS_QUALITY},
                  [MAP_ATTENUATION] = {"attenuation", .is_optional = true, .loss = LOSS_DECIBELS,
                                       .may_vanish = true}},
    .sides = 1U << SIDE_PERIODIC | 1U << SIDE_WALL | 1U << SIDE_FREE | 1U << SIDE_OPEN,
    .schemes = 1U << SCHEME_VERLET | 1U << SCHEME_LEAPFROG | 1U << SCHEME_EXACT | 1U << SCHEME_CHEBYSHEV,
    .has_waves = true,
    .has_spectra = true,
    .stability = stability,
    .loss_error = loss_error,
    .evolve = &acoustic_modes_operation,
    .stepping = &stepping,
};

const EquationDescription acoustic_type = {
    .equation = &acoustic_equation,
    .subject = "acoustics",
    .phrase = "the acoustic equation",
    .formula = "∂p/∂t = −ρc² ∇·v and ∂v/∂t = −∇p / ρ",
    .driving = "∂²p/∂t² / (ρc²) − ∇·(∇p / ρ) = a w(t) δ(x − s)",
    .motion = MOTION_WAVE,
    .materials[MAP_SPEED] =
        {{"speed", "The speed of sound: a number, a distribution of one value a sample, or a typed medium."},
         "speed of sound",
         "c"},
    .materials[MAP_DENSITY] = {{"density", "The density, in the same forms as the speed."}, "density", "ρ"},
    .materials[MAP_SOLID] =
        {{"obstacles", "Solids, which no wave enters: a maze, inclusions, or a file's mask."}, "solid", "χ"},
    .materials[MAP_QUALITY] = {{"quality", "The quality factor Q, the same at all frequencies, in the same "
                                           "forms as the speed. By default waves do not attenuate."},
                               "quality factor",
                               "Q"},
    .materials[MAP_ATTENUATION] = {{"attenuation", "In place of the quality, for metres and seconds: in dB / "
                                                   "(cm MHz^y), where y is attenuation_power."},
                                   "attenuation",
                                   "α"},
    .usual_courant = 0.625,
};
