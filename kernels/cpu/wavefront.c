// The CPU's tuned stepper: how the passes of passes.c are shared among threads and kept within the caches.
//
// A mesh that fits a core's cache is swept whole. A larger one is cut into a band for each thread, down which
// several passes go together as a wavefront, so that a row is fetched once for all of them. The seams between
// bands follow.
#include "kernels/cpu/team.h"
#include "kernels/cpu/variants.h"

// The bytes that stay in a core's own cache, and in the shared last-level cache.
#define NEAR_BYTES 0.7e6
#define FAR_BYTES 20e6

enum { MOST_PASSES = 8, CELLS_A_MEMBER = 4096, UPDATES_BETWEEN_STOPS = 1 << 25 };

typedef struct {
    PassRunner *runner;
    Passes passes;
    int bands;
    bool shares_runs; // each member takes whole runs; if false, one band of every run
} Work;

// The layer across the first axis must be swept in order, so it lies within the seam at the ends.
static int band_start(const Mesh *mesh, int band, int bands) {
    int strip = mesh->axes[0].strip;
    return strip + (int)share_start(mesh->axes[0].lattice.cells - strip, band, bands);
}

static void run_band(const Work *work, Passes passes, int band) {
    const Mesh *mesh = &passes.wave->mesh;
    int cells = mesh->axes[0].lattice.cells;
    passes.to = band_start(mesh, band + (passes.kind != PASSES_SEAM), work->bands);
    passes.from = passes.kind != PASSES_SEAM ? band_start(mesh, band, work->bands) : band ? passes.to : 0;
    if (passes.kind == PASSES_GHOSTS || passes.kind == PASSES_WHOLE) passes.from = band ? passes.from : 0;
    if (passes.kind == PASSES_WHOLE) passes.to = cells;
    work->runner(&passes);
}

static void take_share(void *context, int member, int members) {
    const Work *work = context;
    Passes passes = work->passes;
    int runs = passes.wave->runs;
    int end = work->shares_runs      ? (int)share_start(runs, member + 1, members)
              : member < work->bands ? runs
                                     : 0;
    for (passes.run = work->shares_runs ? (int)share_start(runs, member, members) : 0; passes.run < end;
         passes.run++)
        run_band(work, passes, work->shares_runs ? 0 : member);
}

static void run_team(Simulation *simulation, Work *work, int kind) {
    work->passes.kind = kind;
    team_run(simulation->queue->state, simulation->batch.grid.precision, take_share, work);
}

// How many passes fit the cache and the bands at once; 0 if the whole mesh fits.
static int passes_together(const Wave *wave, NumberType precision, int bands) {
    const Mesh *mesh = &wave->mesh;
    int arrays = 2 + (wave->factor.stride[0] != 0) + mesh->has_links * mesh->dims * mesh->radius;
    const Relaxation *relaxation = &wave->relaxation;
    arrays += relaxation->terms + (relaxation->scale.stride[0] ? 1 + relaxation->terms : 0);
    double slice = (double)wave->now.stride[0] * (double)number_type_size(precision) * arrays;
    if (bands == 1 && slice * mesh->axes[0].lattice.cells < NEAR_BYTES) return 0;
    double reach = slice * mesh->radius, slack = 2 + 8.0 / mesh->radius;
    double fitting = NEAR_BYTES / reach - slack >= 2 ? NEAR_BYTES / reach - slack : FAR_BYTES / reach - 2;
    int shortest = (mesh->axes[0].lattice.cells - band_start(mesh, 0, 1)) / bands;
    return (int)fmax(1, fmin(fmin(fitting, MOST_PASSES), shortest / (2.0 * mesh->radius)));
}

static void advance(Simulation *simulation, Wave *wave, int64_t steps) {
    const Mesh *mesh = &wave->mesh;
    NumberType precision = simulation->batch.grid.precision;
    int64_t cells = mesh_cells(mesh), inner = mesh->axes[0].lattice.cells - band_start(mesh, 0, 1);
    int members = team_size(simulation->queue->state);
    int bands =
        (int)fmax(1, fmin(fmin(members, (double)cells / CELLS_A_MEMBER), (double)inner / (2 * mesh->radius)));
    bool shares_runs = wave->runs % members == 0 || wave->runs >= 4 * members || bands == 1;
    Work work = {cpu_variant()->passes[precision], {wave}, shares_runs ? 1 : bands, shares_runs};
    int together = passes_together(wave, precision, work.bands);
    if (!wave->has_ghosts) run_team(simulation, &work, PASSES_GHOSTS);
    wave->has_ghosts = true;
    int64_t most = together ? together : 1 + UPDATES_BETWEEN_STOPS / (cells * wave->runs);
    for (int64_t done = 0; done < steps && !queue_halted(simulation->queue); done += work.passes.passes) {
        work.passes.done = (int)(done % 2);
        work.passes.passes = (int)(steps - done < most ? steps - done : most);
        run_team(simulation, &work, together ? PASSES_BAND : PASSES_WHOLE);
        if (together) run_team(simulation, &work, PASSES_SEAM);
    }
    if (steps % 2) wave_swap(wave);
}

const Stepper cpu_wavefront = {"wavefront", advance};
