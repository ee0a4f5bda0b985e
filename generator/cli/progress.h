// How far a run is: a bar on a terminal, and ever rarer lines in a log.
#ifndef WAVEGEN_PROGRESS_H
#define WAVEGEN_PROGRESS_H

#include "generator/store/pipeline.h"

typedef struct {
    Listener listener;
    bool is_bar, is_drawn;
    Monitor monitor;
    double began, shown; // 0 until the first update
    int64_t made_at_first;
} Progress;

Progress progress_make(Listener listener, bool quiet);
// Passes messages on without garbling the bar.
Listener progress_listener(Progress *progress);
// Call it often; it decides when to print.
void progress_update(Progress *progress, const Tally *tally);
void progress_clear(Progress *progress);

#endif
