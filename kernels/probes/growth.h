// Only emitters feed a sample once it has started, so any other rise of the field shows that the steps are
// unstable.
#ifndef WAVEGEN_GROWTH_H
#define WAVEGEN_GROWTH_H

#include "kernels/probes/sums.h"

enum { GROWTH_CHECKS = 32 };

typedef struct {
    int64_t interval; // steps between checks; 0 unless the run is watched
    int runs;         // the most at once
    Norms norms;
    double *measured; // on the host: [check][run][norm][lane]
} Growth;

void growth_lay_out(Growth *growth, const Problem *problem, const Mesh *mesh, Arena *arena);
void growth_open(Growth *growth, Queue *queue);
void growth_close(Growth *growth, const Device *device);

// Fills their totals.
void norms_measure(const Norms *norms, Simulation *simulation);

// The first step after the wave's own that has a check; INT64_MAX if none has.
int64_t growth_next_check(const Growth *growth, const Wave *wave);
void growth_measure(Growth *growth, Simulation *simulation, const Wave *wave);
// Whether a run's field has grown, all components together. Call it once the queue has finished. The run's
// emitters are silent from `quiet_step` on.
bool growth_is_seen(const Growth *growth, const Wave *wave, int run, int64_t quiet_step);

#endif
