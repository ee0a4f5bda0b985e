// Acoustics' part of the adjoint (adjoint/adjoint.h).
#include "kernels/adjoint/adjoint.h"
#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"

typedef struct {
    Transform start, materials[MAP_DENSITY + 1]; // from the mesh
} Transposes;

_Static_assert(sizeof(Transposes) <= RULES_STATE_BYTES, "it must fit Adjoint.own");

static Transposes *transposes_of(Adjoint *adjoint) {
    return (void *)adjoint->own;
}

static bool wants(const Adjoint *adjoint, MapNumber map) {
    return adjoint->pullback->wanted >> map & 1;
}

static const char *obstacle(const Problem *problem, unsigned wanted) {
    if (problem->frequency_count) return "output.frequencies";
    for (MapNumber m = MAP_SOLID + 1; m < equation_maps(problem->equation); m++)
        if (problem_has_material(problem, m)) return "attenuation";
    if (problem->starts_moving || problem_stores_velocity(problem)) return "a velocity";
    if (problem_has_links(problem) || wanted >> MAP_DENSITY & 1) return "the density";
    return NULL;
}

static void lay_out(Adjoint *adjoint, Arena *arena) {
    (void)arena;
    adjoint->snapshot.count = adjoint->sums.count = (adjoint->pullback->wanted & WANTS_MATERIALS) != 0;
}

static void open_transposes(Adjoint *adjoint) {
    Transposes *transposes = transposes_of(adjoint);
    if (!adjoint->steps->problem->shots)
        transposes->start = transform_transposed(&adjoint->tables, &adjoint->steps->to_mesh);
    for (MapNumber m = MAP_SPEED; m <= MAP_DENSITY; m++)
        if (wants(adjoint, m))
            transposes->materials[m] =
                transform_transposed(&adjoint->tables, &acoustics_of(adjoint->steps)->materials[m]);
}

static void keep(Adjoint *adjoint, Stack snapshot) {
    const Wave *wave = &adjoint->steps->wave;
    adjoint_keep_change(adjoint, wave->now, wave->before, snapshot.first);
}

static void correlate(Adjoint *adjoint, Stack snapshot, int64_t n, double weight) {
    (void)n;
    const Wave *wave = &adjoint->steps->wave;
    adjoint_correlate_change(adjoint, wave->now, wave->before, snapshot.first, weight, adjoint->sums.first);
}

static void correlate_near(Adjoint *adjoint, const NearValues *near) {
    RUN(adjoint->simulation, pull_near_field, ((Rows){near->wave.runs, {1, 1}}), *near, adjoint->sums.first);
}

static Rows sample_rows(const Adjoint *adjoint) {
    return mesh_rows(&adjoint->steps->wave.mesh, adjoint->simulation->batch.samples, -1);
}

// The gradient by p[0] is M (q[-1] - q[0]), less L q[0] / 2 for the half of it that the first step leaves
// out. A bare step from q[0] and 2 q[-1] gives -2 / M times that.
static void pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Wave *wave = &steps->wave;
    if (!wants(adjoint, MAP_INITIAL)) return;
    if (steps->timing.kicks_first) {
        steps_combine(
            steps, -1,
            (Combination){wave->now, .x = wave->now, .x_weight = -2, .y = wave->before, .y_weight = 2});
    } else {
        wave_swap(wave);
        wave->has_ghosts = false;
        steps_combine(steps, -1, (Combination){wave->before, .y = wave->before, .y_weight = 2});
        steps_forget(steps);
        steps_take_bare_step(steps);
    }
    RUN(adjoint->simulation, weigh_by_mass, sample_rows(adjoint), *wave, wave->now);
    gradient_add(adjoint->simulation, adjoint->pullback->maps[MAP_INITIAL], -0.5,
                 adjoint_onto_grid(adjoint, &transposes_of(adjoint)->start, wave->now));
}

static void pull_back(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Simulation *simulation = adjoint->simulation;
    if (!wants(adjoint, MAP_SPEED)) return;
    bool is_sharp = problem_is_sharp(steps->problem, MAP_SPEED);
    RUN(simulation, pull_speed, sample_rows(adjoint), steps->wave, adjoint->totals.first,
        steps->problem->plan.dt / steps->wave.mesh.unit, is_sharp ? HOLDS_SLOWNESS : HOLDS_SPEED);
    View gradient =
        adjoint_onto_grid(adjoint, &transposes_of(adjoint)->materials[MAP_SPEED], adjoint->totals.first);
    if (is_sharp) RUN(simulation, pull_slowness, batch_rows(&simulation->batch, OVER_DOMAIN), gradient);
    gradient_add(simulation, adjoint->pullback->maps[MAP_SPEED], 1, gradient);
}

const struct AdjointRules acoustic_adjoint = {
    .obstacle = obstacle,
    .lay_out = lay_out,
    .open = open_transposes,
    .keep = keep,
    .correlate = correlate,
    .correlate_near = correlate_near,
    .pull_start = pull_start,
    .pull_back = pull_back,
};
