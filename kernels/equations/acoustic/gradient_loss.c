// Gradients with attenuation, which multiplies M by the compliance C (relaxation.h). That is a filter in time
// at each cell, so the system stays symmetric. By parts it may act on q, which starts from rest and holds its
// states. So the sum for M correlates p with C q, and that for the loss correlates p with C's slope times q.
#include "kernels/equations/acoustic/pulling.h"

// Moves the loss onto the mesh again, into the first two work arrays.
static LossOnMesh reload(Adjoint *adjoint) {
    const View *work = pulling_of(adjoint)->work;
    return loss_onto_mesh(adjoint->steps, work[0], work[1]);
}

void loss_load_compliance(Adjoint *adjoint) {
    const Pulling *pulling = pulling_of(adjoint);
    if (!pulling->compliance.count) return;
    LossOnMesh loss = reload(adjoint);
    RUN(adjoint->simulation, tabulate_compliance, sample_rows(adjoint), loss, pulling->compliance.first,
        pulling->compliance.gap, false);
    if (pulling->by_loss)
        RUN(adjoint->simulation, tabulate_compliance, sample_rows(adjoint), loss, pulling->slope.first,
            pulling->slope.gap, true);
}

void loss_apply(Adjoint *adjoint, Stack compliance, View integral) {
    const Wave *wave = &adjoint->steps->wave;
    const View *work = pulling_of(adjoint)->work;
    RUN(adjoint->simulation, apply_compliance, mesh_rows(&wave->mesh, wave->runs, -1), *wave,
        compliance.first, integral, work[0], work[1], compliance.gap);
}

void loss_pull_back(Adjoint *adjoint) {
    Simulation *simulation = adjoint->simulation;
    const Pulling *pulling = pulling_of(adjoint);
    const View *maps = adjoint->pullback->maps;
    LossOnMesh loss = reload(adjoint);
    RUN(simulation, pull_loss, sample_rows(adjoint), loss,
        stack_array(adjoint, adjoint->totals, pulling->by_loss), adjoint->steps->wave.factor);
    for (int n = 0; n <= loss.has_weight; n++)
        RUN(simulation, pull_loss_on_grid, batch_rows(&simulation->batch, OVER_DOMAIN),
            {loss.law, adjoint_onto_grid(adjoint, &pulling->loss, pulling->work[n]), n == 0, loss.has_weight},
            maps[loss.law.map], maps[MAP_SPEED]);
}
