// libwavegen: batches of training pairs, drawn from a config or solved from your own arrays, in host or CUDA
// memory.
#ifndef WAVEGEN_H
#define WAVEGEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WAVEGEN_API __attribute__((visibility("default")))

typedef enum {
    WAVEGEN_OK = 0,
    WAVEGEN_FAILED = 1,  // memory ran out, a device failed, or a sample has a fault
    WAVEGEN_INVALID = 2, // bad options or config
    WAVEGEN_END = 3,     // the stream has no more batches
    WAVEGEN_TIMEOUT = 4, // the next batch is not ready yet
} wavegen_status;

WAVEGEN_API const char *wavegen_version(void);

// The cause of this thread's latest WAVEGEN_FAILED or WAVEGEN_INVALID, and its remedy.
WAVEGEN_API const char *wavegen_error(void);

#define WAVEGEN_ENDLESS (-1)
#define WAVEGEN_FOREVER (-1.0)

// A channel's values become (value - mean) / std.
typedef struct {
    const char *channel;
    double mean, std;
} wavegen_scale;

// One thread at a time may use a stream, and only in the process that opened it.
typedef struct wavegen_stream wavegen_stream;

// Zero every member that you do not set. Nothing here need outlive the opening.
typedef struct {
    size_t size;                 // sizeof(wavegen_options)
    const char *config_path;     // the config file; with config_text, only its name in messages
    const char *config_text;     // JSON, whose input files are relative to the working directory
    const char *const *settings; // "key.path=VALUE", ending in NULL
    const char *split;           // train (the default), valid or test
    const char *device;          // cpu (the default), auto, cuda (the first GPU), cuda:1 or cuda:0,1
    int64_t threads;             // by default all that the process may use
    int64_t streams;             // CUDA streams for each GPU; by default 4

    // The most bytes to hold on each device, counting two batches in your hands. By default 1.2e9 on a GPU,
    // or what the solver and three batches need. For a wavegen_solver it does not count batches, and the
    // default on a GPU is 4.8e8.
    int64_t memory;

    // If not NULL, the JSON of the member "plan" in an earlier info, from any process. Its plan is taken if
    // it was made for this config. Otherwise one is made, which can take seconds.
    const char *plan;
    // If not NULL, another thread may set this to 1, atomically, to make the opening fail soon.
    const int *cancel;

    int64_t pairs_only; // if not 0, a solver's batches have no trajectory, as a stream's never do

    // ---- The rest is only for a stream

    int64_t batch_size; // in items; by default 1

    // The stream holds samples start + rank, start + rank + world_size, ... below stop.
    int64_t start;
    int64_t stop; // by default the split's size; or WAVEGEN_ENDLESS
    int64_t rank, world_size;
    int64_t drop_last; // if not 0, every rank gets the same number of batches, all full

    int64_t prefetch; // batches to solve ahead; by default enough to keep the device busy

    // If not NULL, the samples to take, in this order. Then start, stop and the ranks count places in this
    // list.
    const int64_t *indices;
    int64_t index_count;

    // By default a sample gives one item: its first frame as x, and its last as y. Set `frames` alone, or
    // either or both of the others.
    const int64_t *frames; // two: x's and y's; -1 is the last
    int64_t stride;        // an item for every pair of frames this far apart, or a window's distance
    int64_t window[2];     // an item for every run of window[0] frames of x and then window[1] of y

    // Names of channels or fields, ending in NULL. x and y keep those that they have, in this order; one that
    // has none of them stays whole. Traces beside them are kept only if they are named.
    const char *const *channels;
    const char *const *target_channels; // y's, in place of that

    // If not NULL, one for each channel that is kept, ending in a NULL channel. 16 bits then become 32.
    const wavegen_scale *scales;

    int64_t describe_only; // if not 0, it has its info but no batches, and only its plan uses `device`

    // If not NULL, an open stream, which may be from before a fork. The new one shares its config, input
    // files and plan, so nothing is read or planned again. Either may be closed first.
    const wavegen_stream *like;

    // If not 0, what was observed becomes x: what the receivers give, or else y. What x held becomes y,
    // except a drawn `end_time`. `channels` and `target_channels` then choose from those.
    int64_t inverse;
    // If not 0, the items of each group of samples come in a random order, which this number also selects.
    // The info's "period" says how many batches a group fills.
    int64_t shuffle;
} wavegen_options;

// Dense, with the last axis contiguous, and aligned to 64 bytes. You may write to it.
typedef struct {
    void *data;
    int32_t gpu;  // the CUDA device that holds it, or -1 for the host
    int32_t bits; // of its IEEE numbers: 16, 32 or 64
    int32_t dims;
    int64_t shape[7]; // item, with a window frame, then channel, x, y and in 3D z
} wavegen_array;

// Made by the library only.
typedef struct {
    int64_t count;                 // the number of items
    const wavegen_array *x, *y;    // inputs and targets
    const int64_t *samples;        // the index of each one's sample in its split
    const int32_t *families;       // each one's index among the config's families
    const char *const *parameters; // JSON of all that was drawn for each
    const int32_t *frames;         // the first frame of each one's x
    // With shots, y is the traces (item, shot, time, receiver), or the spectrum (item, shot, frequency, the
    // grid's axes or receiver, part). What receivers give beside y is here, or this is NULL.
    const wavegen_array *traces;
    // From a solver, all frames: item, frame, channel, x, y and in 3D z. Otherwise NULL.
    const wavegen_array *trajectory;
} wavegen_batch;

// Reads the config, makes its plan and picks the kernels. Solving starts with the first wavegen_stream_next.
WAVEGEN_API wavegen_status wavegen_stream_open(const wavegen_options *options, wavegen_stream **stream);

// JSON that describes the stream. It lasts until the stream is closed.
WAVEGEN_API const char *wavegen_stream_info(const wavegen_stream *stream);

// Waits up to `seconds`, or WAVEGEN_FOREVER, for the next batch. Its data is complete, so any CUDA stream
// may read it at once. After a failure, every later call repeats that failure.
WAVEGEN_API wavegen_status wavegen_stream_next(wavegen_stream *stream, double seconds,
                                               const wavegen_batch **batch);

// The next of the info's warnings, about the config or a device; or NULL.
WAVEGEN_API const char *wavegen_stream_warning(wavegen_stream *stream);

// Abandons the batches not yet taken. Those taken stay valid. Accepts NULL.
WAVEGEN_API void wavegen_stream_close(wavegen_stream *stream);

// From any thread, at any time; accepts NULL. GPU work that was queued before this call may still use the
// batch: the library waits for it before it reuses the memory.
WAVEGEN_API void wavegen_batch_release(const wavegen_batch *batch);

// Copies one of the batch's arrays into the host's memory, from any device.
WAVEGEN_API wavegen_status wavegen_batch_copy(const wavegen_batch *batch, const wavegen_array *array,
                                              void *host);

// Exports one of the batch's arrays as DLPack's DLManagedTensorVersioned, or if `versioned` is 0 as its
// DLManagedTensor. The memory lasts until the tensor's deleter is called, even if the batch is released.
WAVEGEN_API wavegen_status wavegen_batch_dlpack(const wavegen_batch *batch, const wavegen_array *array,
                                                int versioned, void **tensor);

// ---- Solving your own arrays

// The config may lack samples and families, and its media may have the type "given". The draws of `split`
// supply what a call leaves out. `device` must name only one.
typedef wavegen_options wavegen_solver_options;

typedef enum { WAVEGEN_FLOAT32, WAVEGEN_FLOAT64, WAVEGEN_FLOAT16, WAVEGEN_BFLOAT16 } wavegen_type;

// One of your arrays, with the axes sample, x, y and in 3D z, and the sizes of grid.shape. The second axis
// may also be one of channels. A velocity has its components there or on a last axis. A material may lack the
// samples' axis, the grid's axes, or both.
typedef struct {
    const char *name; // initial, velocity, speed or density
    const void *data;
    int32_t type;        // a wavegen_type
    int32_t on_gpu, gpu; // if the first is not 0, the CUDA device that holds it
    int32_t dims;
    int64_t shape[5];
    const int64_t *strides; // in values; NULL if it is dense, with the last axis contiguous
} wavegen_input;

typedef struct {
    size_t size;                 // sizeof(wavegen_inputs)
    const wavegen_input *arrays; // ending in a NULL name
    // If not NULL, for each sample the index whose draws supply all that you leave out. Otherwise nothing
    // that you leave out may differ between samples.
    const int64_t *indices;
    int64_t index_count;

    // If not NULL, the names of the arrays whose gradients you will ask for, ending in NULL. A solve then
    // refuses what has none.
    const char *const *gradients;
    // If not 0, a number of your choice for this solve, which then keeps what the gradients need of it.
    int64_t tape;
} wavegen_inputs;

// The derivatives of a loss by a solved batch's arrays, in their shapes. NULL stands for zeros.
typedef struct {
    size_t size; // sizeof(wavegen_cotangents)
    const wavegen_array *x, *y, *traces, *trajectory;
} wavegen_cotangents;

// One thread at a time may use a solver, and only in the process that opened it.
typedef struct wavegen_solver wavegen_solver;

WAVEGEN_API wavegen_status wavegen_solver_open(const wavegen_options *options, wavegen_solver **solver);

// JSON like a stream's. Its label error is the largest of the plans that the solver has made so far.
// It lasts until the next wavegen_solver_wait, or until the solver is closed.
WAVEGEN_API const char *wavegen_solver_info(const wavegen_solver *solver);

// Starts solving a batch in the background. If an array is on a GPU, it first waits for all work that is
// queued there. The arrays' data must stay as it is until the batch has ended or is cancelled.
// Arrays that are rougher than any before may need a new plan, which is made in the background too.
WAVEGEN_API wavegen_status wavegen_solver_start(wavegen_solver *solver, const wavegen_inputs *inputs);

// The same, but for the gradients of a loss: a vector-Jacobian product. The batch has only an x, with a
// channel on grid.shape for each of the inputs' `gradients`, and for a velocity one for each component. Sum
// those over the axes that your array lacks. Give the inputs of the solve that the loss is of. If that was
// the latest with a `tape`, the same number spares solving it again, as far as the memory held it; the bits
// are the same.
WAVEGEN_API wavegen_status wavegen_solver_start_gradient(wavegen_solver *solver, const wavegen_inputs *inputs,
                                                         const wavegen_cotangents *cotangents);

// Waits up to `seconds`, or WAVEGEN_FOREVER, for that batch. Any status but WAVEGEN_TIMEOUT ends it. The
// solver can go on after a failure.
WAVEGEN_API wavegen_status wavegen_solver_wait(wavegen_solver *solver, double seconds,
                                               const wavegen_batch **batch);

// Abandons the batch that is under way, if there is one.
WAVEGEN_API void wavegen_solver_cancel(wavegen_solver *solver);

// The next warning about the config or a device; or NULL, as while a batch is under way. It lasts until the
// next call.
WAVEGEN_API const char *wavegen_solver_warning(wavegen_solver *solver);

// Batches already taken stay valid. Accepts NULL.
WAVEGEN_API void wavegen_solver_close(wavegen_solver *solver);

#ifdef __cplusplus
}
#endif

#endif
