// Frames as sums of the kept steps (timing.h).
//
// The steps are taken in chunks. A chunk's kept steps wait in a history, and are then added to all the sums
// whose windows they lie in. With velocity stored, each frame has a second sum: the integral of the field
// since the frame before, or the rate of change of a displacement. If the end is drawn, a frame's window
// spans all the times that it can have, and each sample has weights of its own.
#ifndef WAVEGEN_FRAMES_H
#define WAVEGEN_FRAMES_H

#include "kernels/probes/operations.def"
#include "kernels/steps/steps.h"

typedef struct {
    Window kept;
    int first, end;  // the frames that it adds to
    int first_new;   // the first that no earlier chunk adds to
    int64_t weights; // where its own begin
} StepChunk;

typedef struct {
    const Problem *problem;
    const Timing *timing;
    int kinds; // sums a frame; 0 if frames are just steps
    int slots; // of the history; with 1, the field itself serves
    int open;  // the most frames that one chunk adds to
    int64_t weight_count;
    View history, ring;
    int64_t gap; // values between their arrays

    StepChunk *chunks;
    int64_t chunk_count;
    int64_t table_length; // of one sample's weights
    int tables;           // one, or if the end is drawn one for each run
    void *weights;

    int first_wanted;   // of the frames after the start, in this pass
    int64_t next_chunk; // of this pass
} Frames;

// On the host, copying steps into a history costs more than the calls that it saves, unless many sums are
// open.
void frames_lay_out(Frames *frames, const Problem *problem, const Timing *timing, const Mesh *mesh,
                    bool on_host, Arena *arena);
// A failure stays in the tables' queue.
void frames_open(Frames *frames, Tables *tables);
// If the end is drawn, makes the weights of these samples.
void frames_load(Frames *frames, Queue *queue, const RecipeBook *book);

bool frames_integrate(const Frames *frames);
Window frames_window(const Frames *frames, int frame);
// The arguments that add a chunk's steps, which the wave has just taken, to the frames from `first` on.
Summing frames_summing(const Frames *frames, const Wave *wave, const StepChunk *chunk, int first);
// Kind 0 is the field, and kind 1 its integral, in steps, or its rate. It lasts until the next chunk.
View frames_sum(const Frames *frames, int frame, int kind);

#endif
