// The training items that a sample gives: their frames, their channels and their place in a batch.
#ifndef WAVEGEN_ITEMS_H
#define WAVEGEN_ITEMS_H

#include "generator/base/json_writer.h"
#include "kernels/core/backend.h"
#include "kernels/output/gather.h"

// The arrays of an item. ITEM_RECORD is an output off the grid, such as traces, and is named after it. Only a
// Solver's items have a trajectory, which is all frames of y's channels.
enum { ITEM_X, ITEM_Y, ITEM_RECORD, ITEM_TRAJECTORY, MAX_ITEM_ARRAYS };
enum { MAX_ITEM_DIMS = MAX_OUTPUT_RANK };

// One of an item's arrays: [frame][channel][x][y][z]. An output that is not on the grid is an array by
// itself, of one channel and in the shape that a shard has.
typedef struct {
    Channel channels[MAX_CHANNELS];
    double mean[MAX_CHANNELS], std[MAX_CHANNELS];
    int channel_count; // 0 if the items lack this array
    int first_frame;   // in a sample's first item; each further item begins one frame later
    int frames;
    bool has_frame_axis; // a pair's arrays have one frame, and no such axis
} ItemArray;

typedef struct {
    const Problem *problem; // NULL for the items of a dataset's files
    Output outputs[MAX_OUTPUTS];
    int output_count;
    NumberType stored_dtype;
    ItemArray arrays[MAX_ITEM_ARRAYS];
    int sample_frames; // 0 if no output has frames
    int per_sample;    // how many items a sample gives
    int stride;        // how many stored frames apart an array's frames are
    bool scaled;
} Items;

// One item a sample, as it is solved: the first and the last frame, with all channels.
Items items_of_pairs(const Problem *problem);
Items items_of_outputs(const Output *outputs, int count, NumberType dtype);
void items_add_trajectory(Items *items);

// Whether they are those of items_of_pairs, which the solver can write straight into a batch. All others are
// gathered from what it writes.
bool items_are_pairs(const Items *items);
// The smallest arrangement of a solver's results that holds all their frames.
Arrangement items_arrangement(const Items *items);

NumberType items_dtype(const Items *items);
// The shape of one item's array. Returns the number of axes.
int items_shape(const Items *items, int array, int64_t shape[MAX_ITEM_DIMS]);
size_t items_array_bytes(const Items *items, int array);
int64_t items_channel_values(const Items *items, int array); // in one frame

// Where an array starts in a batch with room for `capacity` items, and the size of that batch. Each array
// starts at a multiple of 256 bytes, so pairs lie as in ARRANGE_PAIRS.
size_t items_offset(const Items *items, int capacity, int array);
size_t items_bytes(const Items *items, int capacity);

// Queues the copying of one array of `count` items into the batch's rows from `row` on. They begin with item
// `skipped` of sample `sample` in `solved`, and may run on into the next samples.
void items_gather(const Items *items, int array, Queue *queue, const Results *solved, int sample, int skipped,
                  const Results *batch, int row, int count);

// The same for `frames` frames of one channel. `gather` gives their source, and the first frame's target.
void items_gather_channel(const Items *items, int array, int channel, Queue *queue, int count, int frames,
                          Gather gather);

// Appends the members of wavegen_stream_info's JSON that say what an item holds.
void items_write(JsonWriter *json, const Items *items);

#endif
