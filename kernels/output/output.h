// What is stored of a sample, and where a batch of samples lies in memory.
#ifndef WAVEGEN_OUTPUT_H
#define WAVEGEN_OUTPUT_H

#include "kernels/core/equation.h"

enum { MAX_OUTPUTS = MAX_FIELDS + MAX_MAPS, MAX_CHANNELS = MAX_COMPONENTS + MAX_MAPS };
enum { MAX_OUTPUT_RANK = 3 + MAX_DIMS };

// A scalar of the equation that is drawn for each sample is stored as a constant array on the grid.
typedef enum { FROM_FIELD, FROM_MATERIAL, FROM_RECEIVERS, FROM_SCALAR, FROM_SPECTRUM } OutputSource;
enum { OUTPUT_SOURCES = FROM_SPECTRUM + 1 };
// In a training pair, a state is both input and target, and a condition is only input. These are
// channels on the grid. Any other output is one array that holds all of a sample's shots: the first is the
// target if there is no later frame, and else it is a record beside the pair.
typedef enum { ROLE_STATE, ROLE_CONDITION, ROLE_TARGET, ROLE_RECORD } Role;
// The axes of one sample's array. In a shard or a batch, the axis of samples comes before them.
typedef enum {
    AXIS_TIME,
    AXIS_X,
    AXIS_COMPONENT = AXIS_X + MAX_DIMS,
    AXIS_SHOT,
    AXIS_TRACE_TIME,
    AXIS_RECEIVER,
    AXIS_FREQUENCY,
    AXIS_PART, // real, imaginary
    AXIS_COUNT
} OutputAxis;
extern const char *const role_names[], *const axis_names[AXIS_COUNT];

// One array of a dataset. The writer, the manifest, the stream and the Python package all follow this.
typedef struct {
    const char *name;
    OutputSource source;
    int index; // among the equation's fields or maps; for a scalar, MAX_DIMS * its number + its component
    Role role;
    int rank;
    OutputAxis axes[MAX_OUTPUT_RANK]; // the slowest first
    int shape[MAX_OUTPUT_RANK];
    // These follow from the axes.
    bool time_varying;                     // it is stored at each frame, not once
    int frames;                            // 1 without such an axis
    int interleaved;                       // the size of a last axis of components or parts, or 1
    int components;                        // the channels that it gives
    size_t bytes;                          // of one sample
    const char *component_names[MAX_DIMS]; // of a vector
} Output;

// Returns an output that has no axes yet.
Output output_make(const char *name, Role role, NumberType dtype);
void output_add_axis(Output *output, OutputAxis axis, int size);
bool output_is_on_grid(const Output *output); // whether it is a state or a condition, and so gives channels
// The first output that has the role, or NULL.
const Output *output_with_role(const Output *outputs, int count, Role role);

// In the order of the checksum: the main field, the materials and scalars that vary, further fields, the
// spectrum, and what the receivers give. Shots have no fields, and always their first material. Returns the
// number.
int output_list(const Problem *problem, Output outputs[MAX_OUTPUTS]);
size_t output_sample_bytes(const Problem *problem);

// One scalar of a training pair.
typedef struct {
    const char *name; // such as pressure or velocity_x
    int field;        // index into output_list
    int component;
} Channel;

// Lists the channels on the grid: the states' components, and with `input` the conditions. Returns their
// number.
int channels_of_outputs(const Output *outputs, int count, bool input, Channel channels[MAX_CHANNELS]);

typedef enum {
    ARRANGE_FIELDS, // as in a shard: block f is [sample][frame][x][y][z][component] of field f
    // As in training: blocks 0 and 1 are input and target, [sample][channel][x][y][z]. An output that is
    // the target is block 1 instead, and a record is block 2; both are as in a shard.
    ARRANGE_PAIRS,
} Arrangement;

// Memory for `capacity` samples on the device that solves them. Blocks start at multiples of 256 bytes.
typedef struct {
    Arrangement arrangement;
    int capacity;
    void *memory;
} Results;

size_t results_bytes(const Problem *problem, Arrangement arrangement, int capacity);
size_t results_block_offset(const Problem *problem, Arrangement arrangement, int capacity, int block);

// Where one component of one frame goes. Strides count values.
typedef struct {
    void *first; // NULL when the arrangement leaves this frame out
    int64_t sample_stride, cell_stride;
} Placement;

Placement results_place(const Problem *problem, const Results *results, int sample, int output, int frame,
                        int component);

// Reads `count` stored values, `stride` values apart, from host memory.
void output_widen(NumberType dtype, const void *values, int64_t stride, int64_t count, double *wide);

#endif
