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

bool medium_loss_varies(const Problem *problem) {
    MapNumber map = problem_loss_map(problem);
    return map && (problem->variation[map] == VARIES_BY_CELL ||
                   (map == MAP_ATTENUATION && problem->variation[MAP_SPEED] == VARIES_BY_CELL));
}

// An attenuation's loss is its product with the speed.
static bool is_sharp(const Problem *problem, MapNumber map) {
    return problem_is_sharp(problem, map) || (map == MAP_ATTENUATION && problem_is_sharp(problem, MAP_SPEED));
}

void medium_lay_out(Steps *steps, Arena *arena) {
    Acoustics *own = acoustics_of(steps);
    Relaxation *relaxation = &steps->wave.relaxation;
    const Mesh *mesh = &steps->wave.mesh;
    for (int a = 0; medium_has_corners(steps->problem) && a < mesh->dims; a++)
        own->corners[a] = mesh_array(mesh, arena, -1);
    int count = relaxation->terms + 2, pitch = row_pitch(mesh->axes[mesh->dims - 1].lattice.cells);
    if (!relaxation->terms) return;
    relaxation->gain_gap = pitch;
    relaxation->gain = medium_loss_varies(steps->problem)
                           ? mesh_arrays(mesh, arena, count, &relaxation->gain_gap)
                           : arena_view(arena, 1, NULL, count * pitch);
    NumberType precision = steps->problem->plan.precision;
    relaxation->scale = view_shifted(relaxation->gain, relaxation->terms * relaxation->gain_gap, precision);
    own->over_mass = view_shifted(relaxation->scale, relaxation->gain_gap, precision);
}

void medium_open(Steps *steps) {
    const Problem *problem = steps->problem;
    Acoustics *own = acoustics_of(steps);
    MapNumber loss = problem_loss_map(problem);
    for (MapNumber m = MAP_SPEED; m < MAX_MAPS; m++) {
        if (m == loss ? !medium_loss_varies(problem) : problem->variation[m] != VARIES_BY_CELL) continue;
        own->materials[m].dims = problem->dims;
        for (int a = 0; a < problem->dims; a++)
            own->materials[m].axes[a] =
                steps_matrix_of_material(steps, a, is_sharp(problem, m), filter_of(problem), false);
    }
    if (!loss) return;
    RelaxationFit fit = relaxation_fit(problem);
    memcpy(steps->wave.relaxation.kept, fit.kept, sizeof fit.kept);
    own->law = (LossLaw){loss, relaxation_loss_unit(problem), fit.losses,
                         tables_add(&steps->workspace->tables, fit.table, sizeof fit.table)};
}

// ---- Onto the mesh

View medium_move(Steps *steps, Moved moved, View target) {
    const Acoustics *own = acoustics_of(steps);
    RUN_ON(on_grid(steps->simulation), values_to_move, own->law, moved, steps->workspace->work);
    return steps_transform(steps, own->materials[moved & OF_LOSS ? own->law.map : MAP_SPEED],
                           steps->workspace->work, target);
}

MeshLoss medium_move_loss(Steps *steps, View product, View weight) {
    const Problem *problem = steps->problem;
    MeshLoss job = {acoustics_of(steps)->law, .cells = on_samples(steps).cells, steps->wave.relaxation.terms};
    bool is_weighted = is_sharp(problem, job.law.map) && is_sharp(problem, MAP_SPEED);
    if (medium_loss_varies(problem))
        job.product = medium_move(steps, is_weighted ? OF_WEIGHTED_LOSS : OF_LOSS, product);
    if (is_weighted) job.weight = medium_move(steps, OF_SLOWNESS, weight);
    return job;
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
    bool is_slowness = is_sharp(problem, MAP_SPEED);
    View speed = is_slowness ? medium_move(steps, OF_SLOWNESS, wave->factor)
                             : load_map(steps, MAP_SPEED, wave->factor);
    if (medium_filters_speed(problem)) speed = jumps_filter_axes(steps, medium_slowness_filter, speed);
    RUN_ON(on_coefficient(steps, wave->factor), acoustic_cells, *wave, speed, steps->density,
           problem->plan.dt / mesh->unit, is_slowness, overshoot_of(problem));
    for (int a = 0; a < mesh->dims; a++) {
        if (mesh->has_links) load_links(steps, a);
        if (mesh->axes[a].layer)
            RUN_ON(on_coefficient(steps, NO_VIEW), tabulate_layer, *wave, a,
                   (double)problem_steps_taken(problem) + 1);
    }
}

void medium_load_loss(Steps *steps) {
    const Acoustics *own = acoustics_of(steps);
    const Relaxation *relaxation = &steps->wave.relaxation;
    View factor = steps->wave.factor;
    if (!own->law.map) return;
    MeshLoss job = medium_move_loss(steps, relaxation->scale, own->over_mass);
    job.arrays = relaxation->gain, job.gap = relaxation->gain_gap;
    extent_run(on_coefficient(steps, own->over_mass), relaxation_cells_operation, &job);
    array_multiply(on_coefficient(steps, factor), factor, 1, factor, own->over_mass);
    if (steps->problem->starts_moving)
        array_multiply(on_samples(steps), own->rate, 1, own->rate, own->over_mass);
}
