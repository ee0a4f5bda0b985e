// From the stored medium to the mesh's coefficients.
//
// Smooth materials are interpolated onto each set of points. If one can jump, the mesh is a whole number of
// times as fine as the configured grid, so that interfaces lie on faces. A face then has the mean density of
// its two cells. An edge has the harmonic mean of its four cells' mu, which is zero if one is a fluid.
#include "kernels/equations/elastic/elastic.h"
#include "kernels/steps/operations.def"
#include "kernels/steps/stencil.h"

// Where mu varies, the shortest waves can be a little faster than in any of the materials.
#define UNEVEN_SPEED_UP 1.02
// The layer's alpha, over Problem.emitted_band. Beside a shot, it sends back a tenth of what it would
// without.
#define SHIFT_OF_BAND 0.55

bool elastic_can_slip(const Problem *problem) {
    return problem_is_sharp(problem, MAP_SHEAR_SPEED) && problem->bounds.maps[MAP_SHEAR_SPEED].low == 0;
}

double elastic_reference_density(const Problem *problem) {
    Range density = problem->bounds.maps[MAP_DENSITY];
    return sqrt(density.low * density.high);
}

double elastic_layer_shift(const Problem *problem) {
    return SHIFT_OF_BAND * problem->emitted_band * problem->plan.dt;
}

// As in acoustics, a contrast in density can raise the farther terms of a difference by its root.
double elastic_longest_step(const Problem *problem) {
    Mesh mesh = mesh_make(problem);
    double weights[1 + MAX_RADIUS], scales = 0, speed = problem->bounds.maps[MAP_SPEED].high;
    stencil_staggered(ELASTIC_RADIUS, problem->plan.band, weights);
    double sum = weights[1], contrast = problem_contrast(problem, &problem->bounds, MAP_DENSITY);
    for (int j = 2; j <= ELASTIC_RADIUS; j++) sum += sqrt(contrast) * fabs(weights[j]);
    for (int a = 0; a < mesh.dims; a++) scales += mesh.axes[a].scale * mesh.axes[a].scale;
    if (problem->variation[MAP_SHEAR_SPEED] == VARIES_BY_CELL || contrast > 1) speed *= UNEVEN_SPEED_UP;
    return mesh.unit / (sum * sqrt(scales) * speed);
}

static int edges_of(const Mesh *mesh) {
    return 2 * mesh->dims - 3;
}

void elastic_medium_lay_out(Steps *steps, Arena *arena) {
    Elasticity *own = elasticity_of(steps);
    const Mesh *mesh = &steps->wave.mesh;
    int64_t gap = 0;
    for (MapNumber m = FIRST_MATERIAL; m < ELASTIC_MAPS; m++) own->materials[m] = mesh_array(mesh, arena, -1);
    own->solid.lambda = mesh_array(mesh, arena, -1);
    own->solid.twice_mu = mesh_array(mesh, arena, -1);
    own->solid.edge_mu = mesh_arrays(mesh, arena, edges_of(mesh), &gap);
    if (elastic_can_slip(steps->problem)) own->solid.grips = mesh_arrays(mesh, arena, edges_of(mesh), &gap);
}

static int mean_nodes(const void *context, int face, Node *nodes) {
    (void)context;
    nodes[0] = (Node){face - 1, 0.5};
    nodes[1] = (Node){face, 0.5};
    return 2;
}

static const double *make_volumes(Steps *steps, int a, bool on_faces) {
    int cells = steps->wave.mesh.axes[a].lattice.cells;
    SCOPED(memory_free) double *volumes = queue_calloc(steps->simulation->queue, cells, sizeof *volumes);
    for (int i = 0; volumes && i < cells; i++) volumes[i] = elastic_volume(&steps->wave.mesh, a, on_faces, i);
    return tables_add(&steps->workspace->tables, volumes, sizeof *volumes * (size_t)cells);
}

void elastic_medium_open(Steps *steps) {
    const Problem *problem = steps->problem;
    Elasticity *own = elasticity_of(steps);
    for (int a = 0; a < problem->dims; a++) {
        int count = steps->wave.mesh.axes[a].lattice.cells;
        Lattice cells = lattice_of_material(elastic_lattice(&steps->wave.mesh, a, false, false));
        own->means[a][0] = matrix_identity(count);
        own->means[a][1] = steps_matrix(steps, a, (MatrixRule){cells, count, 2, mean_nodes});
        for (int on_faces = 0; on_faces < 2; on_faces++) {
            own->volumes[a][on_faces] = make_volumes(steps, a, on_faces);
            for (MapNumber m = FIRST_MATERIAL; m < ELASTIC_MAPS; m++) {
                bool is_sharp = problem_is_sharp(problem, m) || problem->variation[m] != VARIES_BY_CELL;
                own->onto_mesh[m][a][on_faces] =
                    steps_matrix_of_material(steps, a, is_sharp, FILTER_MEAN, on_faces);
            }
        }
    }
}

// Brings a material onto some points. Where any can jump, faces and edges get the mean of what its cells
// hold.
static View place_material(Steps *steps, MapNumber map, FaceAxes faces, View target) {
    Elasticity *own = elasticity_of(steps);
    bool takes_means = faces && problem_has_interfaces(steps->problem);
    return steps_transform(steps, transform_for(steps, takes_means ? own->means : own->onto_mesh[map], faces),
                           takes_means ? own->materials[map] : steps->simulation->batch.maps[map], target);
}

ElasticMedium elastic_medium_on(Steps *steps, FaceAxes faces, View first_target, View second_target) {
    const Elasticity *own = elasticity_of(steps);
    const Mesh *mesh = &steps->wave.mesh;
    ElasticMedium job = {on_samples(steps).cells, .targets = {first_target, second_target},
                         .reference_density = elastic_reference_density(steps->problem),
                         .dt_over_unit = steps->problem->plan.dt / mesh->unit,
                         .has_compliance = problem_has_interfaces(steps->problem)};
    memcpy(job.materials, own->materials, sizeof job.materials);
    for (int a = 0; a < mesh->dims; a++) {
        job.volumes[a] = own->volumes[a][faces >> a & 1];
        for (int end = 0; end < 2; end++)
            job.surfaces[a][end] = faces >> a & 1 && own->solid.axes[a].closure[end]
                                       ? end * (mesh->axes[a].lattice.cells - 1)
                                       : -1;
    }
    return job;
}

static void load_cells(Steps *steps) {
    Elasticity *own = elasticity_of(steps);
    for (MapNumber m = FIRST_MATERIAL; m < ELASTIC_MAPS; m++) place_material(steps, m, 0, own->materials[m]);
    ElasticMedium job = elastic_medium_on(steps, 0, own->solid.lambda, own->solid.twice_mu);
    extent_run(on_samples(steps), elastic_cells_operation, &job);
    Profiling layer = {steps->wave, .steps = (double)problem_steps_taken(steps->problem) + 1,
                       .shift = elastic_layer_shift(steps->problem)};
    layer.wave.factor = own->materials[MAP_SPEED];
    for (; layer.axis < steps->problem->dims; layer.axis++) {
        layer.wave.mesh.axes[layer.axis].first_place = -0.5;
        if (!layer.wave.mesh.axes[layer.axis].layer) continue;
        extent_run(on_coefficient(steps, NO_VIEW), tabulate_layer_operation, &layer);
        RUN_ON(on_coefficient(steps, NO_VIEW), damp_guides, steps->wave, own->materials[MAP_SHEAR_SPEED],
               layer.axis, FLUID_COMPLIANCE / 100, layer.steps);
    }
}

// The speed's array is free by now, and takes another material in each of these two.
static void load_faces(Steps *steps, int axis) {
    ElasticMedium job =
        elastic_medium_on(steps, 1U << axis, component_of(steps, steps->wave.factor, axis, 1), NO_VIEW);
    job.materials[MAP_DENSITY] = place_material(steps, MAP_DENSITY, 1U << axis, job.materials[MAP_SPEED]);
    extent_run(on_samples(steps), elastic_faces_operation, &job);
}

static void load_edges(Steps *steps, int edge) {
    const Solid *solid = &elasticity_of(steps)->solid;
    const Mesh *mesh = &steps->wave.mesh;
    FaceAxes faces = faces_of_edge(edge);
    Ghosting grips = {.count = 1,
                      .arrays = {solid->grips.first ? on_edge(steps, solid->grips, edge) : NO_VIEW}};
    ElasticMedium job =
        elastic_medium_on(steps, faces, on_edge(steps, solid->edge_mu, edge), grips.arrays[0]);
    job.materials[MAP_SHEAR_SPEED] = place_material(steps, MAP_SHEAR_SPEED, faces, job.materials[MAP_SPEED]);
    if (!job.has_compliance) place_material(steps, MAP_DENSITY, faces, job.materials[MAP_DENSITY]);
    extent_run(on_samples(steps), elastic_edges_operation, &job);
    for (int a = 0; a < mesh->dims; a++)
        grips.ghosts[0].along[a] =
            elastic_ghosts(mesh, a, elastic_lattice(mesh, a, faces >> a & 1, false), faces >> a & 1);
    if (solid->grips.first) elastic_fill_ghosts(steps, &grips, 1);
}

void elastic_medium_load(Steps *steps) {
    load_cells(steps);
    for (int a = 0; a < steps->problem->dims; a++) load_faces(steps, a);
    for (int edge = 0; edge < edges_of(&steps->wave.mesh); edge++) load_edges(steps, edge);
}
