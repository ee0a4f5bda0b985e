// What a long call is doing, for another thread to show. Every function accepts NULL, and then does nothing.
#ifndef WAVEGEN_STAGE_H
#define WAVEGEN_STAGE_H

#include <stdatomic.h>
#include <stdint.h>

// The one stage that is shown with its rate and the time left.
#define MAKING_SAMPLES "making samples"

typedef struct {
    const char *_Atomic name;    // a static string such as "drawing the preview"; NULL between stages
    _Atomic int64_t done, total; // the total is 0 where nothing is counted
    atomic_bool counts_images;   // and not samples
} Stage;

static inline void stage_begin(Stage *stage, const char *name, int64_t total) {
    if (!stage) return;
    stage->done = 0;
    stage->total = total;
    stage->name = name;
}

static inline void stage_advance(Stage *stage, int64_t samples) {
    if (stage) stage->done += samples;
}

#endif
