#include "kernels/steps/stepper.h"

#include "kernels/resample/operations.def"
#include "kernels/steps/operations.def"

static void advance_plainly(Simulation *simulation, Wave *wave, int64_t steps) {
    const Mesh *mesh = &wave->mesh;
    for (; steps > 0 && !queue_halted(simulation->queue); steps--) {
        for (int a = 0; a < mesh->dims; a++) {
            Rows rows = mesh_rows(mesh, wave->runs, -1);
            if (a < mesh->dims - 1) rows.size[a] = mesh->axes[a].strip;
            if (mesh->axes[a].layer) RUN(simulation, step_faces, rows, *wave, a);
        }
        RUN(simulation, step_cells, mesh_rows(mesh, wave->runs, -1), *wave);
        wave_swap(wave);
    }
}

const Stepper plain_stepper = {"plain", advance_plainly};

// Counts the steps from the present one to the next one after it that is `first` plus a multiple of `stride`.
static int64_t steps_to_next(const Wave *wave, int64_t first, int64_t stride) {
    return wave->step < first ? first - wave->step : stride - (wave->step - first) % stride;
}

void wave_probe(Simulation *simulation, const Wave *wave) {
    const Survey *survey = &wave->survey;
    const History *history = &wave->history;
    if (survey->receivers && wave->step % survey->every == 0) {
        Wave heard = *wave;
        if (survey->stresses.first) heard.now = survey->stresses;
        simulation_run(simulation, record_operation,
                       (Rows){wave->runs, {(survey->receivers + RECEIVERS_A_ROW - 1) / RECEIVERS_A_ROW, 1}},
                       &heard);
    }
    int64_t since = wave->step - history->first_step;
    if (!history->count || since < 0 || since % history->stride || since / history->stride >= history->count)
        return;
    View slot = view_shifted(history->slots, since / history->stride * history->gap,
                             simulation->batch.grid.precision);
    RUN(simulation, combine, mesh_rows(&wave->mesh, wave->runs, -1), slot,
        wave->mesh.axes[wave->mesh.dims - 1].lattice.cells, .y = wave->now, .y_weight = 1);
}

void wave_inject(Simulation *simulation, const Wave *wave, bool is_stress) {
    // The fewer the runs, the more of a GPU each can use.
    int shares = simulation->queue->device.backend->is_host ? 1
                 : wave->runs <= 8                          ? 32
                 : wave->runs <= 32                         ? 16
                                                            : 8;
    RUN(simulation, inject, ((Rows){wave->runs, {shares, shares}}), *wave, shares, is_stress);
}

static int64_t fewer(int64_t a, int64_t b) {
    return a < b ? a : b;
}

void wave_advance(Simulation *simulation, const Stepper *stepper, Wave *wave, int64_t steps) {
    Queue *queue = simulation->queue;
    const Backend *backend = queue->device.backend;
    int64_t between_waits = 1 + backend->updates_per_wait / (mesh_cells(&wave->mesh) * wave->runs);
    for (int64_t end = wave->step + steps; wave->step < end && !queue_halted(queue);) {
        int64_t count = fewer(end - wave->step, steps_to_next(wave, 0, between_waits));
        if (!stepper->does_probes) {
            if (wave->survey.receivers) count = fewer(count, steps_to_next(wave, 0, wave->survey.every));
            if (wave->history.count)
                count = fewer(count, steps_to_next(wave, wave->history.first_step, wave->history.stride));
            if (wave->step < wave->survey.signal_length) {
                wave_inject(simulation, wave, false);
                count = 1;
            }
        }
        int64_t reached = wave->step + count;
        stepper->advance(simulation, wave, count);
        wave->step = reached;
        if (!stepper->does_probes) wave_probe(simulation, wave);
        if (reached % between_waits == 0) (void)backend->finish(queue); // a failure stays in the queue
    }
}
