// How far a command is. A terminal gets one line that is redrawn. Anything else gets plain lines that start
// with "progress: ": ever more rarely for a log, or steadily with --progress, for another program to show.
#ifndef WAVEGEN_PROGRESS_H
#define WAVEGEN_PROGRESS_H

#include "generator/base/stage.h"
#include "generator/base/ticker.h"
#include "generator/cli/command.h"
#include "generator/dataset/pipeline.h"

typedef struct {
    Listener listener;
    bool is_bar, is_steady, is_drawn;
    Monitor monitor;
    double began, shown;
    Stage stage; // shown while it has a name

    double making_since; // 0 until the first tally
    int64_t made_at_first;

    Ticker *ticker;  // from progress_watch to progress_end
    const int *stop; // optional; ends the reading of input files
} Progress;

Progress progress_make(const Arguments *arguments);
// Passes messages on without garbling the bar.
Listener progress_listener(Progress *progress);
// Call it often; it decides when to print. `tally` may be NULL.
void progress_update(Progress *progress, const Tally *tally);
// Starts a thread that calls progress_update, for a command that has stages but no tally.
bool progress_watch(Progress *progress, Error *error);
// Ends that thread, if there is one, and clears the bar. Call it before printing anything else.
void progress_end(Progress *progress);

// arguments_ensemble, as a stage: large input files take long.
Ensemble *progress_load_ensemble(Progress *progress, const Arguments *arguments, const char *directory,
                                 Error *error);

#endif
