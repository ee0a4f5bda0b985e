// What the mesh misses of the displacement at a receiver close to an emitter: see steps/near_field.h.
//
// Waves shorter than a cell follow the wavelet at once, so they are those of the static solution. With the
// kernel of heat K(s) and M = lambda + 2 mu, a force f and an explosion give
//     u = integral over s of K f / mu + (1 / mu - 1 / M) s grad (f . grad K)
//     u = - integral over s of grad K / M
// On the staggered mesh the same holds for its own differences. Both are for an endless solid, so nothing is
// added beside a closed side. Nor is it for elements, for the pressure or for frames.
#include "kernels/equations/elastic/elastic.h"

#define CLEARANCE 4 // cells from a closed side

enum { WAVES = 32, ORDERS = 3 };

// Along one axis: the kernel and its first two derivatives, at each time.
typedef struct {
    double exact[ORDERS][NEAR_TIMES];
    double mesh[2][ORDERS][NEAR_TIMES]; // from an emitter at the cells, and from one on the faces
} AxisKernels;

typedef struct {
    double real, imaginary;
} Phasor;

static Phasor times(Phasor a, Phasor b) {
    return (Phasor){a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

// What interpolation at a place makes of each wave exp(sign i k x), where x grows as the coordinate does.
static void respond(const NearField *near, int a, bool on_faces, double position, int sign,
                    Phasor responses[WAVES]) {
    Lattice lattice = solid_lattice(near->mesh, a, on_faces, false);
    Node nodes[POINT_NODES];
    double place = position / near->problem->spacing[a];
    int count = solid_nodes_in_cell(near->problem, a, lattice, CELL_NODES, place, nodes);
    if (!count) count = interpolate(&lattice, mesh_interpolant(near->problem, POINT_NODES), place, nodes);
    for (int wave = 0; wave < WAVES; wave++) {
        double turns = (wave + 0.5) / WAVES / 2 * (lattice.step > 0 ? sign : -sign);
        double first = turns * (nodes[0].index - 0.5 * on_faces);
        Phasor shift = {cos_turns(turns), sin_turns(turns)}, sum = {0, 0};
        for (int n = count - 1; n >= 0; n--) {
            sum = times(sum, shift);
            sum.real += nodes[n].weight;
        }
        responses[wave] = times(sum, (Phasor){cos_turns(first), sin_turns(first)});
    }
}

static void find_kernels(const NearField *near, int a, double source, double place, bool on_faces,
                         AxisKernels *kernels) {
    double scale = near->mesh->axes[a].scale, apart = (place - source) / near->mesh->unit;
    Phasor heard[WAVES], sent[2][WAVES];
    respond(near, a, on_faces, place, 1, heard);
    for (int from_faces = 0; from_faces < 2; from_faces++)
        respond(near, a, from_faces, source, -1, sent[from_faces]);
    for (int wave = 0; wave < WAVES; wave++) {
        double k = 0;
        for (int j = 1; j <= SOLID_RADIUS; j++)
            k += 2 * scale * near->slope[j] * sin_turns((j - 0.5) * (wave + 0.5) / WAVES / 2);
        for (int n = 0; n < NEAR_TIMES; n++) {
            double left = scale / WAVES * exp_double(-near->times[n] * k * k);
            for (int from_faces = 0; from_faces < 2; from_faces++) {
                Phasor both = times(heard[wave], sent[from_faces][wave]);
                kernels->mesh[from_faces][0][n] += left * both.real;
                kernels->mesh[from_faces][1][n] -= left * k * both.imaginary;
                kernels->mesh[from_faces][2][n] -= left * k * k * both.real;
            }
        }
    }
    for (int n = 0; n < NEAR_TIMES; n++) {
        double s = near->times[n], rate = apart / (2 * s);
        kernels->exact[0][n] = exp_double(-rate * apart / 2) / sqrt(2 * TWO_PI * s);
        kernels->exact[1][n] = -rate * kernels->exact[0][n];
        kernels->exact[2][n] = (rate * rate - 1 / (2 * s)) * kernels->exact[0][n];
    }
}

// The integral of s^power times the true kernel less the mesh's, from an emitter on the faces across axis
// `from`. The kernel is differenced along two axes. Any of the three may be -1, for none.
static double missing(const NearField *near, const AxisKernels *kernels, double shortfall, int from,
                      const int along[2], int power) {
    double sum = 0;
    for (int n = 0; n < NEAR_TIMES; n++) {
        double s = near->times[n], exact = exp_double(-shortfall / (4 * s)), mesh = 1;
        for (int a = 0; a < near->mesh->dims; a++) {
            int order = (a == along[0]) + (a == along[1]);
            exact *= kernels[a].exact[order][n];
            mesh *= kernels[a].mesh[a == from][order][n];
        }
        sum += NEAR_GROWTH * s * (power ? s : 1) * (exact - mesh);
    }
    return sum;
}

static bool is_clear_of_sides(const NearField *near, int a, double position) {
    const Problem *problem = near->problem;
    double reach = CLEARANCE * near->mesh->unit / near->mesh->axes[a].scale;
    for (int end = 0; end < 2; end++)
        if ((problem->sides[a][end] == SIDE_WALL || problem->sides[a][end] == SIDE_FREE) &&
            fabs(position - end * problem_length(problem, a)) < reach)
            return false;
    return true;
}

void solid_find_near(const NearField *near, const Emitter *emitter, Position place, double shortfall,
                     NearPair *pair) {
    const Problem *problem = near->problem;
    if (emitter->element.size[0] > 0 || problem->receiver_element.size[0] > 0) return;
    int c = pair->at[1];
    double strength = problem->plan.dt * problem->plan.dt / solid_reference_density(problem);
    AxisKernels kernels[MAX_DIMS] = {0};
    for (int a = 0; a < problem->dims; a++) {
        double source = emitter->position.along[a], apart = place.along[a] - source;
        if (problem_is_periodic(problem, a)) apart = remainder(apart, problem_length(problem, a));
        if (!is_clear_of_sides(near, a, source) || !is_clear_of_sides(near, a, place.along[a])) return;
        find_kernels(near, a, source, source + apart, a == c, &kernels[a]);
        strength /= near->mesh->unit;
    }
    if (!emitter_has_force(emitter)) {
        pair->terms[1] =
            -strength / near->mesh->unit * missing(near, kernels, shortfall, -1, (const int[]){c, -1}, 0);
        return;
    }
    for (int b = 0; b < problem->dims; b++)
        pair->terms[1] -=
            strength * emitter->force[b] * missing(near, kernels, shortfall, b, (const int[]){c, b}, 1);
    pair->terms[0] =
        strength * emitter->force[c] * missing(near, kernels, shortfall, c, (const int[]){-1, -1}, 0) -
        pair->terms[1];
}

void solid_add_near(Simulation *simulation, const Wave *wave, const NearValues *values) {
    const Solid *solid = &elasticity_of(steps_of_wave(wave))->solid;
    RUN(simulation, solid_near_field, ((Rows){wave->runs, {1, 1}}), *values, solid->lambda, solid->twice_mu);
}
