// From the stored medium to the mesh's coefficients.
//
// A smooth material is interpolated. A sharp one is constant over each stored cell, and the mesh gets its
// filtered values: those of 1 / c^2, which is what a wave sees of thin layers, and of the density.
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/steps/stencil.h"

#define CUBIC_OVERSHOOT 0.042 // the cubic filter overshoots a jump by this share; anything more is cut off
// A filtered speed may be so many times the top speed, and costs as many more steps.
#define MOST_OVERSHOOT 1.1
// A larger ratio of speeds is not filtered: the slower medium acts as a wall, which a filter would move.
#define MOST_FILTERED 8

enum { FACE_RADIUS = 4 };

// Where the speed jumps, so does the second derivative of the pressure. The stencil sees that jump spread as
// by these taps, so 1 / c^2 is spread to match. Their second moment is 1 / 12, and the outer tap cancels the
// next error beside a far lighter medium.
static const double slowness_taps[] = {126.0 / 144, 10.0 / 144, -1.0 / 144};

// Beside a jump in density the mesh's cells lie within the stored ones, so their means are exact.
static Filter filter_of(const Problem *problem) {
    return problem->scheme == SCHEME_AUTO && !problem_has_sharp_density(problem) ? FILTER_CUBIC : FILTER_MEAN;
}

static double speed_contrast(const Problem *problem) {
    return problem_contrast(problem, &problem->bounds, MAP_SPEED);
}

bool medium_filters_speed(const Problem *problem) {
    return problem->scheme == SCHEME_AUTO && mesh_follows_jumps(problem) &&
           problem_is_sharp(problem, MAP_SPEED) && speed_contrast(problem) <= MOST_FILTERED;
}

static double overshoot_of(const Problem *problem) {
    double share = medium_filters_speed(problem) ? -2 * slowness_taps[2] : 0;
    if (problem_is_sharp(problem, MAP_SPEED) && filter_of(problem) == FILTER_CUBIC) share = CUBIC_OVERSHOOT;
    double contrast = speed_contrast(problem);
    return 1 / sqrt(fmax(1 - share * (contrast * contrast - 1), 1 / (MOST_OVERSHOOT * MOST_OVERSHOOT)));
}

bool medium_has_corners(const Problem *problem) {
    return problem->scheme == SCHEME_AUTO && mesh_follows_jumps(problem);
}

bool medium_is_interpolated(const Problem *problem) {
    bool is_accurate =
        problem->scheme == SCHEME_AUTO || (problem->scheme == SCHEME_CHEBYSHEV && problem->order > 2);
    return is_accurate && problem_has_links(problem) && !problem_has_sharp_density(problem);
}

// The links add at most their corners' gain to the narrowest difference, whose norm is 4.
double medium_longest_step(const Problem *problem) {
    Mesh mesh = mesh_make(problem);
    double norm = mesh_norm(&mesh) / (medium_is_interpolated(problem) ? LEAST_OF_MEAN : 1);
    for (int a = 0; medium_has_corners(problem) && a < mesh.dims; a++)
        norm += 4 * CORNER_GAIN * mesh.axes[a].scale * mesh.axes[a].scale;
    return 2 * mesh.unit / (sqrt(norm) * problem->bounds.maps[MAP_SPEED].high * overshoot_of(problem));
}

// ---- Onto the mesh

Transform medium_transform(Steps *steps, bool is_sharp) {
    Transform transform = {steps->problem->dims};
    for (int a = 0; a < transform.dims; a++)
        transform.axes[a] = steps_matrix_of_material(steps, a, is_sharp, filter_of(steps->problem), false);
    return transform;
}

void medium_open(Steps *steps) {
    for (MapNumber m = MAP_SPEED; m <= MAP_SOLID; m++)
        if (steps->problem->variation[m] == VARIES_BY_CELL)
            acoustics_of(steps)->materials[m] = medium_transform(steps, problem_is_sharp(steps->problem, m));
}

SpeedForm medium_move_speed(Steps *steps, View target) {
    if (steps->problem->variation[MAP_SPEED] != VARIES_BY_CELL) return HOLDS_NOTHING;
    bool is_sharp = problem_is_sharp(steps->problem, MAP_SPEED);
    View source = is_sharp ? steps->workspace->work : steps->simulation->batch.maps[MAP_SPEED];
    if (is_sharp) RUN_ON(on_grid(steps->simulation), square_slowness, source);
    steps_transform(steps, acoustics_of(steps)->materials[MAP_SPEED], source, target);
    return is_sharp ? HOLDS_SLOWNESS : HOLDS_SPEED;
}

// ---- The density

static View load_map(Steps *steps, MapNumber map, View target) {
    if (steps->problem->variation[map] != VARIES_BY_CELL) return NO_VIEW;
    return transform_view(steps->simulation, &acoustics_of(steps)->materials[map], &steps->scratch,
                          steps->simulation->batch.maps[map], target);
}

// The rows of an array that has so many more along an axis than the mesh has cells.
static Rows rows_beyond(Steps *steps, int axis, int more) {
    Rows rows = on_samples(steps).rows;
    if (axis < steps->problem->dims - 1) rows.size[axis] += more;
    return rows;
}

// Makes Steps.buoyancy across one axis. Even an axis that wraps gets a face after its last cell.
static void load_faces(Steps *steps, Faces job) {
    const Problem *problem = steps->problem;
    job.mesh = steps->wave.mesh;
    job.density = steps->density;
    job.buoyancy = steps->buoyancy[job.axis];
    job.radius = medium_is_interpolated(problem) ? min_int(problem->plan.radius, FACE_RADIUS) : 1;
    for (int j = 1; j <= job.radius; j++)
        job.weights[j] = lagrange_weight(job.radius - 0.5, job.radius - j, 2 * job.radius);
    simulation_run(steps->simulation, acoustic_faces_operation, rows_beyond(steps, job.axis, 1), &job);
}

// Nothing is taken from a solid, nor from where the layers of two sides meet.
JumpFilter medium_slowness_filter(Steps *steps, int a) {
    const MeshAxis *axis = &steps->wave.mesh.axes[a];
    bool has_seam = axis->layer && axis->lattice.low == END_WRAPS;
    load_faces(steps, (Faces){.axis = a, .is_rigid = true, .seam = has_seam ? axis->layer / 2 : -1});
    JumpFilter filter = {jumps_passage(steps, a), COUNT_OF(slowness_taps) - 1, slowness_taps};
    filter.passage.field = lattice_of_material(filter.passage.field);
    return filter;
}

// The second difference over k cells is that over 1, times the filter whose taps are k - |m|.
static void weigh_links(const Problem *problem, Linking *job) {
    const Plan *plan = &problem->plan;
    if (job->form == LINKS_STAGGERED) {
        stencil_staggered(plan->radius, plan->band, job->weights);
        return;
    }
    double second[1 + MAX_RADIUS];
    stencil_second(plan->radius, plan->band, second);
    for (int k = plan->radius; k > 0; k--)
        for (int m = 0; m < k; m++) job->weights[m] += (k - m) * second[k];
}

static void load_links(Steps *steps, int axis) {
    const Problem *problem = steps->problem;
    LinkForm form = mesh_follows_jumps(problem)      ? LINKS_THROUGH_JUMPS
                    : problem->scheme == SCHEME_AUTO ? LINKS_SMOOTH
                                                     : LINKS_STAGGERED;
    View roots = form == LINKS_SMOOTH ? steps->filtered[0] : (View){0};
    load_faces(
        steps,
        (Faces){.axis = axis, .roots = roots, .is_rigid = problem->obstacles == SIDE_WALL, .seam = -1});
    Linking job = {steps->wave,
                   form,
                   axis,
                   steps->density,
                   roots.first ? roots : steps->buoyancy[axis],
                   acoustics_of(steps)->corners[axis]};
    weigh_links(problem, &job);
    if (job.corners.first)
        simulation_run(steps->simulation, find_corners_operation, rows_beyond(steps, axis, 1), &job);
    simulation_run(steps->simulation, make_links_operation, rows_beyond(steps, axis, steps->wave.mesh.radius),
                   &job);
}

void medium_load(Steps *steps) {
    const Problem *problem = steps->problem;
    const Wave *wave = &steps->wave;
    const Mesh *mesh = &wave->mesh;
    if (mesh->has_links)
        RUN_ON(on_samples(steps), acoustic_density, *wave, load_map(steps, MAP_DENSITY, steps->filtered[0]),
               load_map(steps, MAP_SOLID, steps->filtered[1]), steps->density);
    SpeedForm form = medium_move_speed(steps, wave->factor);
    View speed = medium_filters_speed(problem)
                     ? jumps_filter_axes(steps, medium_slowness_filter, wave->factor)
                     : wave->factor;
    RUN_ON(on_coefficient(steps, wave->factor), acoustic_cells, *wave, speed, steps->density,
           problem->plan.dt / mesh->unit, form, overshoot_of(problem));
    for (int a = 0; a < mesh->dims; a++) {
        if (mesh->has_links) load_links(steps, a);
        if (mesh->axes[a].layer)
            RUN_ON(on_coefficient(steps, NO_VIEW), tabulate_layer, *wave, a,
                   (double)problem_steps_taken(problem) + 1);
    }
}
