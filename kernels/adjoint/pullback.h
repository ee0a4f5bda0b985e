// What all adjoints start from, and what they give back.
//
// A caller's loss depends on the outputs. A cotangent is its derivative by one of them, and a gradient is its
// derivative by one of the arrays that a sample starts from. To pull a cotangent back through a linear map is
// to multiply it by that map's transpose.
#ifndef WAVEGEN_PULLBACK_H
#define WAVEGEN_PULLBACK_H

#include "kernels/adjoint/operations.def"
#include "kernels/modes/modes.h"
#include "kernels/steps/arrays.h"

enum { WANTS_MOTION = 1 << MAX_MAPS, WANTS_MATERIALS = WANTS_MOTION - (1 << FIRST_MATERIAL) };
enum { HAS_DRAWN_START = 2 * WANTS_MOTION }; // which may then depend on the materials
enum { MOST_TRANSPOSES = 64 };

// For some frames of one component of an output, or for all of an output that does not lie on the grid.
typedef struct {
    int output, component;
    int first_frame, frames;
    Dense values;
    int64_t frame_stride;
} Cotangent;

typedef struct {
    Simulation *simulation;
    unsigned wanted;            // bit m for the gradient by map m, and the flags above
    const Transform *averaging; // from the configured grid to the stored one; NULL if they are the same
    const Scratch *averaging_scratch;
    Tables tables;

    // The gradients, on the configured grid. Those that are not wanted are there too, and are dropped.
    View maps[MAX_MAPS], motion[MAX_DIMS];

    const Cotangent *cotangents;
    int cotangent_count;
    int first_frame; // of those after the start, the first that has a cotangent; Problem.frames if none has
    bool has_traces, has_spectrum; // whether they have one
    View stored, on_grid;          // the latest that was asked for
    Output outputs[MAX_OUTPUTS];
    View zeros, by_start, by_slope; // for METHOD_MODES; the last two are the gradients by those of Evolving

    // Each matrix is transposed when it is first needed.
    struct Transpose {
        Matrix matrix, transposed;
        bool is_last_axis;
    } transposes[MOST_TRANSPOSES];
    int transpose_count;
} Pullback;

// In all of these, a failure stays in the queue. The first needs the members before `tables`.
void pullback_lay_out(Pullback *pullback, Arena *arena);
// Takes a batch's cotangents. Those of its inputs go straight to the gradients, which must be zero.
void pullback_begin(Pullback *pullback, const Cotangent *cotangents, int count);

// These two give a cotangent on the configured grid, which lasts until the next call.
View pullback_frame(Pullback *pullback, int frame, int field, int component);
View pullback_spectrum(Pullback *pullback, int shot, int frequency, int part);
// Adds that of a component of a pass's traces to an array that is [sample][shot][row][receiver].
void pullback_add_traces(Pullback *pullback, Pass pass, int component, View target);

// Multiplies so many arrays by a transform's transpose, and returns the target.
View pullback_transform(Pullback *pullback, int arrays, Transform transform, const Scratch *scratch,
                        View source, View target);

// For METHOD_MODES. The second adds the loaded batch's gradients to the pullback's.
void modes_adjoint_lay_out(Pullback *pullback, Arena *arena);
void modes_adjoint_run(Pullback *pullback, const Modes *modes);

#endif
