#include "generator/calls/dispatcher.h"

#include "generator/base/parallel.h"
#include "generator/base/signals.h"
#include "generator/base/waiting.h"
#include "generator/calls/variants.h"
#include "kernels/core/threads.h"

#include <stdlib.h>

enum { SPARE_BUFFERS = 2, MOST_UNUSED = 4 }; // a buffer serves batches down to a quarter of its size
enum { MOST_SORTED_AT_ONCE = 64 };

// The samples of a call that have one class.
typedef struct {
    ArrayClass arrays;
    Variant *variant;
    int count, piece_size;
    int next; // those before this sample are claimed
} Group;

struct Dispatcher {
    const Ensemble *ensemble;
    const Classifier *classifier;
    Analyser *analysers[MAX_MEMBERS]; // one for each thread, made on first use
    Variants variants;
    Pool *pool;
    int capacity; // of its buffers

    Call call;           // under way if it has a buffer
    ArrayClass *classes; // for each sample
    Group *groups;
    int group_count;
    ThreadGroup leader; // one thread, which starts the others
    int stop;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool is_working;
    int failed_at; // the first sample of the earliest piece that failed; the call's count if none has
    Error error;
};

const Fleet *dispatcher_fleet(const Dispatcher *dispatcher) {
    return &dispatcher->variants.first->fleet;
}

const LabelError *dispatcher_label_error(const Dispatcher *dispatcher) {
    return &dispatcher->variants.label_error;
}

Dispatcher *dispatcher_create(const Ensemble *ensemble, const Classifier *classifier,
                              const FleetOptions *options, Error *error) {
    Dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
    if (!dispatcher || !condition_create(&dispatcher->ended)) {
        free(dispatcher);
        return (void)error_no_memory(error), NULL;
    }
    dispatcher->ensemble = ensemble;
    dispatcher->classifier = classifier;
    dispatcher->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (variants_open(&dispatcher->variants, ensemble, classifier->smoothest, options, error))
        return dispatcher;
    dispatcher_destroy(dispatcher);
    return NULL;
}

void dispatcher_destroy(Dispatcher *dispatcher) {
    if (!dispatcher) return;
    dispatcher_cancel(dispatcher);
    pool_close(dispatcher->pool);
    variants_close(&dispatcher->variants);
    for (int member = 0; member < MAX_MEMBERS; member++) analyser_destroy(dispatcher->analysers[member]);
    pthread_cond_destroy(&dispatcher->ended);
    pthread_mutex_destroy(&dispatcher->lock);
    free(dispatcher);
}

// ---- In the background: sorting the samples, planning for new classes, and solving

static bool has_velocity(const Call *call) {
    return call->arrays[GIVEN_VELOCITY].first != NULL;
}

// Every slot gets as many pieces as the others.
static int piece_size_for(int count, int slots, int most) {
    double rounds = ceil((double)count / slots / most);
    return (int)ceil(count / rounds / slots);
}

static int sorted_at_once(const Dispatcher *dispatcher) {
    const Fleet *fleet = dispatcher_fleet(dispatcher);
    return piece_size_for(dispatcher->call.count, fleet->slot_count,
                          min_int(fleet->batch, MOST_SORTED_AT_ONCE));
}

static bool sort_piece(void *context, int64_t piece, int member, Error *error) {
    Dispatcher *dispatcher = context;
    const Call *call = &dispatcher->call;
    const Classifier *classifier = dispatcher->classifier;
    if (__atomic_load_n(&dispatcher->stop, __ATOMIC_RELAXED))
        return error_set(error, ERROR_STOPPED, "stopped");
    Analyser **analyser = &dispatcher->analysers[member];
    if (!*analyser)
        *analyser = analyser_create(classifier->problem, &dispatcher_fleet(dispatcher)->setups[0].device,
                                    classifier->least, error);
    int size = sorted_at_once(dispatcher), first = (int)piece * size,
        count = min_int(size, call->count - first);
    if (!*analyser || !analyser_load(*analyser, call->arrays, first, count, error)) {
        analyser_destroy(*analyser);
        *analyser = NULL;
        return false;
    }
    for (int i = 0; i < count; i++)
        dispatcher->classes[first + i] = classifier_sort(classifier, *analyser, i, has_velocity(call));
    return true;
}

static bool report_refusal(int sample, Error *error) {
    Error cause = *error;
    if (cause.kind != ERROR_USAGE) return false;
    return error_set(error, ERROR_USAGE, "the batch's sample %d needs a plan of its own. %.1800s", sample,
                     cause.message);
}

static bool join_group(Dispatcher *dispatcher, int sample, Error *error) {
    ArrayClass arrays = dispatcher->classes[sample];
    int g = 0;
    while (g < dispatcher->group_count && !array_class_equals(dispatcher->groups[g].arrays, arrays)) g++;
    if (g == dispatcher->group_count) {
        Variant *variant = variants_find(&dispatcher->variants, arrays, has_velocity(&dispatcher->call),
                                         dispatcher->call.count, &dispatcher->stop, error);
        if (!variant) return report_refusal(sample, error);
        dispatcher->groups[dispatcher->group_count++] = (Group){arrays, variant};
    }
    dispatcher->groups[g].count++;
    return true;
}

// A piece is a run of the group's samples, and ends before `next`. Returns their number. Those before a
// failure are still claimed, so the earliest one is found whichever thread is quicker.
static int claim_piece(const Dispatcher *dispatcher, Group *group) {
    int count = 0;
    for (; group->next < dispatcher->failed_at && count < group->piece_size; group->next++) {
        if (array_class_equals(dispatcher->classes[group->next], group->arrays))
            count++;
        else if (count)
            break;
    }
    return count;
}

static void solve_group(Dispatcher *dispatcher, Group *group, int number) {
    const Fleet *fleet = &group->variant->fleet;
    pthread_mutex_lock(&dispatcher->lock);
    for (int count = claim_piece(dispatcher, group); count; count = claim_piece(dispatcher, group)) {
        int first = group->next - count;
        pthread_mutex_unlock(&dispatcher->lock);
        Error error;
        CallSlot *slot = variants_slot(&dispatcher->variants, group->variant, number);
        bool solved = call_solve(&dispatcher->call, fleet, slot, &dispatcher->stop, first, count, &error);
        if (!solved && error.kind != ERROR_USAGE) call_slot_clear(slot, fleet);
        pthread_mutex_lock(&dispatcher->lock);
        if (solved || first > dispatcher->failed_at) continue;
        dispatcher->failed_at = first;
        dispatcher->error = error;
    }
    pthread_mutex_unlock(&dispatcher->lock);
}

static void solve_groups(Dispatcher *dispatcher, int number) {
    for (int g = 0; g < dispatcher->group_count; g++)
        if (number < dispatcher->groups[g].variant->fleet.slot_count)
            solve_group(dispatcher, &dispatcher->groups[g], number);
}

static void help(void *context, int number) {
    solve_groups(context, 1 + number);
}

static bool solve_call(Dispatcher *dispatcher, Error *error) {
    int count = dispatcher->call.count, size = sorted_at_once(dispatcher), threads = 1;
    if (!parallel_for((count + size - 1) / size, dispatcher_fleet(dispatcher)->slot_count, sort_piece,
                      dispatcher, error))
        return false;
    for (int sample = 0; sample < count; sample++)
        if (!join_group(dispatcher, sample, error)) return false;
    for (int g = 0; g < dispatcher->group_count; g++) {
        Group *group = &dispatcher->groups[g];
        const Fleet *fleet = &group->variant->fleet;
        group->piece_size = piece_size_for(group->count, fleet->slot_count, fleet->batch);
        threads = max_int(threads, min_int(fleet->slot_count, count));
    }
    ThreadGroup helpers;
    (void)threads_start(&helpers, threads - 1, help, dispatcher); // those that did start solve all the pieces
    solve_groups(dispatcher, 0);
    threads_join(&helpers);
    return true;
}

static void lead(void *context, int number) {
    (void)number;
    Dispatcher *dispatcher = context;
    if (dispatcher->call.count && !solve_call(dispatcher, &dispatcher->error)) dispatcher->failed_at = 0;
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->is_working = false;
    pthread_cond_signal(&dispatcher->ended);
    pthread_mutex_unlock(&dispatcher->lock);
}

// ---- On the caller's thread

static Buffer *take_buffer(Dispatcher *dispatcher, const Call *call, Error *error) {
    int count = max_int(call->count, 1);
    if (!dispatcher->pool || count > dispatcher->capacity || count < dispatcher->capacity / MOST_UNUSED) {
        PoolShape shape = {ARRANGE_PAIRS, count,
                           call_bytes(&dispatcher->ensemble->problem, count, call->wants_frames), 1,
                           SPARE_BUFFERS};
        pool_close(dispatcher->pool);
        dispatcher->pool = pool_create(&dispatcher_fleet(dispatcher)->setups[0].device, shape, error);
        dispatcher->capacity = count;
    }
    return dispatcher->pool ? pool_take(dispatcher->pool, error) : NULL;
}

// What fills the caller's arrays may still be queued, on any of the device's streams.
static bool await_arrays(const Dispatcher *dispatcher, const Call *call, Error *error) {
    const Device *device = &dispatcher_fleet(dispatcher)->setups[0].device;
    for (int a = 0; a < MAX_GIVEN; a++)
        if (call->arrays[a].first && !call->arrays[a].is_on_host)
            return device->backend->drain(device, error);
    return true;
}

static bool start_leader(Dispatcher *dispatcher, Error *error) {
    dispatcher->group_count = dispatcher->stop = 0;
    dispatcher->failed_at = dispatcher->call.count;
    dispatcher->is_working = true;
    SignalMask mask = signals_block();
    bool started =
        threads_start(&dispatcher->leader, 1, lead, dispatcher) || threads_fail(error, "use fewer");
    signals_restore(&mask);
    return started;
}

bool dispatcher_start(Dispatcher *dispatcher, const Call *call, const int64_t *indices, Error *error) {
    Buffer *buffer = await_arrays(dispatcher, call, error) ? take_buffer(dispatcher, call, error) : NULL;
    if (!buffer) return false;
    for (int i = 0; i < call->count; i++) buffer->samples[i] = indices ? indices[i] : i;
    dispatcher->call = *call;
    dispatcher->call.buffer = buffer;
    dispatcher->call.faults = calloc((size_t)call->count + 1, sizeof(Fault));
    dispatcher->call.is_cut = calloc((size_t)call->count + 1, sizeof(bool));
    dispatcher->classes = calloc((size_t)call->count + 1, sizeof(ArrayClass));
    dispatcher->groups = calloc((size_t)call->count + 1, sizeof(Group));
    bool is_ready =
        (dispatcher->call.faults && dispatcher->call.is_cut && dispatcher->classes && dispatcher->groups) ||
        error_no_memory(error);
    if (is_ready && start_leader(dispatcher, error)) return true;
    dispatcher_cancel(dispatcher);
    return false;
}

bool dispatcher_is_busy(const Dispatcher *dispatcher) {
    return dispatcher->call.buffer != NULL;
}

bool dispatcher_wait(Dispatcher *dispatcher, double seconds) {
    const double century = 3e9;
    double end = clock_now() + (seconds >= 0 ? fmin(seconds, century) : century);
    pthread_mutex_lock(&dispatcher->lock);
    while (dispatcher->is_working && condition_wait_until(&dispatcher->ended, &dispatcher->lock, end))
        continue;
    bool has_ended = !dispatcher->is_working;
    pthread_mutex_unlock(&dispatcher->lock);
    return has_ended;
}

Buffer *dispatcher_finish(Dispatcher *dispatcher, Error *error) {
    threads_join(&dispatcher->leader);
    const Call *call = &dispatcher->call;
    Buffer *buffer = NULL;
    if (dispatcher->failed_at < call->count)
        *error = dispatcher->error;
    else if (call_judge(call, dispatcher->ensemble, dispatcher->variants.options.listener, error))
        buffer = call->buffer;
    if (buffer) buffer_hold(buffer);
    dispatcher_cancel(dispatcher);
    return buffer;
}

void dispatcher_cancel(Dispatcher *dispatcher) {
    if (!dispatcher_is_busy(dispatcher)) return;
    __atomic_store_n(&dispatcher->stop, 1, __ATOMIC_RELAXED);
    threads_join(&dispatcher->leader);
    buffer_drop(dispatcher->call.buffer);
    free(dispatcher->call.faults);
    free(dispatcher->call.is_cut);
    free(dispatcher->classes);
    free(dispatcher->groups);
    dispatcher->call = (Call){0};
}
