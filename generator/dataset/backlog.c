#include "generator/dataset/backlog.h"

#include "generator/base/hash.h"
#include "generator/base/waiting.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/space.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARK_MADE = 1,    // or taken by this run
    MARK_CLAIMED = 2, // by another run
    MARK_DAMAGED = 4, // its file is there, so a listing would take it for made
    MARK_OTHERS = 8,  // outside the share
};

static Path claim_name(Shard shard) {
    return path_printf("%s.%" PRId64, split_names[shard.split], shard.number);
}

static void set_made(Backlog *backlog, int64_t position, bool made) {
    uint8_t *mark = &backlog->marks[position];
    if (made == (*mark & MARK_MADE)) return;
    *mark = (*mark & MARK_OTHERS) | (made ? MARK_MADE : 0);
    int change = made ? -1 : 1;
    if (*mark & MARK_OTHERS) {
        backlog->others_left += change;
    } else {
        backlog->shards_left += change;
        backlog->samples_left += change * layout_shard(backlog->layout, position).count;
    }
}

void backlog_reset(Backlog *backlog) {
    backlog->shards_left = backlog->samples_left = backlog->others_left = 0;
    for (int64_t position = 0; position < backlog->layout->shard_count; position++) {
        bool ours =
            layout_shard(backlog->layout, position).number % backlog->share.tasks == backlog->share.task;
        backlog->marks[position] = MARK_MADE | (ours ? 0 : MARK_OTHERS);
        set_made(backlog, position, false);
    }
    backlog->samples = backlog->samples_left;
}

bool backlog_start(Backlog *backlog, int64_t rank, Error *error) {
    const Layout *layout = backlog->layout;
    int64_t count = layout->shard_count;
    if (count > MAX_SHARDS)
        return space_require(layout, space_needed(layout, count, samples_total(layout->samples)),
                             backlog->listener, error) &&
               error_set(error, ERROR_RUN, "%" PRId64 " shards are too many; raise output.samples_per_shard",
                         count);
    backlog->marks = malloc((size_t)count + 1);
    if (!backlog->marks) return error_no_memory(error);
    backlog_reset(backlog);
    // Multiples of the golden ratio lie well apart for any set of task ids.
    backlog->cursor = (int64_t)(fmod((double)rank * 0.6180339887498949, 1) * (double)count);
    return true;
}

void backlog_free(Backlog *backlog) {
    free(backlog->marks);
    backlog->marks = NULL;
}

static bool note_claim(void *context, const char *name, Error *error) {
    Backlog *backlog = context;
    (void)error;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        size_t length = strlen(split_names[split]);
        if (strncmp(name, split_names[split], length) != 0 || name[length] != '.') continue;
        int64_t position = layout_position(backlog->layout, split, strtoll(name + length + 1, NULL, 10));
        if (position >= 0) backlog->marks[position] |= MARK_CLAIMED;
    }
    return true;
}

static bool note_file(void *context, const FolderEntry *entry, Error *error) {
    Backlog *backlog = context;
    Owner owner;
    if (entry->position >= 0 && !(backlog->marks[entry->position] & MARK_DAMAGED))
        set_made(backlog, entry->position, true);
    if (!disk_temporary_owner(entry->name, owner.name, sizeof owner.name)) return true;
    backlog->temporaries++;
    return !backlog->claims || claims_run_exists(backlog->claims, &owner) ||
           disk_remove(entry->path.text, error);
}

// Claims are listed before shards. A run releases a claim only after publishing its shard, so a shard that is
// in neither listing is really free.
bool backlog_refresh(Backlog *backlog, Error *error) {
    const Layout *layout = backlog->layout;
    double began = clock_now();
    for (int64_t position = 0; position < layout->shard_count; position++)
        backlog->marks[position] &= ~MARK_CLAIMED;
    backlog->temporaries = backlog->collisions = 0;
    if (backlog->claims && (!identity_check(layout, SAME_OR_EXTENDED, error) ||
                            !claims_review(backlog->claims, note_claim, backlog, error)))
        return false;
    if (!layout_list(layout, note_file, backlog, error)) return false;
    backlog->refreshed = clock_now();
    backlog->refresh_seconds = backlog->refreshed - began;
    return true;
}

// Fails if the shard has to be made, and a file that gen could not make again is in its place.
static bool inspect_place(const Layout *layout, Shard shard, ShardStatus *status, Error *error) {
    if (!shard_inspect(layout, shard, READ_SEAL, status, error)) return false;
    return status->state == SHARD_WHOLE || shard_is_replaceable(status->state) ||
           error_set(error, ERROR_RUN,
                     "%.1500s is %.200s. gen needs its place for another shard, and would lose what it "
                     "holds; move it away, and run again",
                     layout_shard_path(layout, shard).text, shard_describe(layout, shard, status).text);
}

bool backlog_audit(Backlog *backlog, Seal *seals, Error *error) {
    for (int64_t position = 0; position < backlog->layout->shard_count; position++) {
        uint8_t mark = backlog->marks[position];
        // Of another share's shards only the damaged ones are read, to see whether they were made again.
        if (!seals && !(mark & (mark & MARK_OTHERS ? MARK_DAMAGED : MARK_MADE))) continue;
        if (stop_requested(backlog->stop)) return error_stopped(error);
        ShardStatus status;
        if (!inspect_place(backlog->layout, layout_shard(backlog->layout, position), &status, error))
            return false;
        if (seals) seals[position] = status.seal;
        set_made(backlog, position, status.state == SHARD_WHOLE);
        if (status.state > SHARD_MISSING) backlog->marks[position] |= MARK_DAMAGED;
    }
    return true;
}

bool backlog_require_space(const Backlog *backlog, double freed, Error *error) {
    if (backlog->shards_left <= backlog->temporaries) return true;
    // A temporary file has its room already; it becomes a shard, or is removed first.
    double part = 1 - (double)backlog->temporaries / (double)backlog->shards_left;
    double bytes = part * space_needed(backlog->layout, backlog->shards_left, backlog->samples_left);
    return space_require(backlog->layout, bytes - freed, backlog->listener, error);
}

void backlog_warn_of_space(const Layout *layout, Listener listener) {
    Backlog backlog = {layout, {0, 1}, listener};
    Error error;
    if (!backlog_start(&backlog, 0, &error) || !backlog_refresh(&backlog, &error) ||
        !backlog_require_space(&backlog, 0, &error))
        listener_tell(listener, NOTICE_WARNING, "%s", error.message);
    backlog_free(&backlog);
}

// The first shard from the cursor on whose marks are exactly these, MARK_DAMAGED aside; or -1.
static int64_t find(const Backlog *backlog, uint8_t marks) {
    int64_t count = backlog->layout->shard_count;
    for (int64_t step = 0; step < count; step++) {
        int64_t position = (backlog->cursor + step) % count;
        if ((backlog->marks[position] & ~MARK_DAMAGED) == marks) return position;
    }
    return -1;
}

// Another run is working near the cursor, so jump to a random shard.
static void collide(Backlog *backlog) {
    const Owner *self = claims_self(backlog->claims);
    backlog->collisions++;
    backlog->random = hash_bytes(backlog->random, self->name, strlen(self->name));
    backlog->cursor = (int64_t)((backlog->random >> 16) % (uint64_t)backlog->layout->shard_count);
}

static bool make_split_folder(const Layout *layout, Split split, Error *error) {
    Path folder = layout_folder(layout, split);
    return disk_exists(folder.text) || (disk_make_folder(layout_file(layout, "data").text, error) &&
                                        disk_make_folder(folder.text, error));
}

// With the shard's claim held: unless the shard is whole, makes way for a new one. The manifest is removed
// first, since the dataset is no longer complete.
static bool clear_place(Backlog *backlog, Shard shard, bool *needed, Error *error) {
    const Layout *layout = backlog->layout;
    ShardStatus status;
    if (!identity_check(layout, SAME_OR_EXTENDED, error) || !inspect_place(layout, shard, &status, error))
        return false;
    *needed = status.state != SHARD_WHOLE;
    if (!*needed) return true;
    if (status.state == SHARD_MISSING)
        return (!disk_exists(layout_file(layout, MANIFEST_FILE).text) ||
                identity_remove(layout, NULL, NULL, backlog->listener, error)) &&
               make_split_folder(layout, shard.split, error);
    if (status.state != SHARD_SHORT)
        listener_tell(backlog->listener, NOTICE_INFO, "%s is %s; making it again",
                      layout_shard_path(layout, shard).text, shard_describe(layout, shard, &status).text);
    return identity_remove(layout, layout_shard_name(layout, shard).text, NULL, backlog->listener, error);
}

static bool try_to_take(Backlog *backlog, int64_t position, bool *needed, Error *error) {
    Shard shard = layout_shard(backlog->layout, position);
    bool taken = false;
    *needed = false;
    if (!claims_try(backlog->claims, claim_name(shard).text, &taken, error)) return false;
    if (!taken) backlog->marks[position] |= MARK_CLAIMED;
    if (!taken) return true;
    bool ok = clear_place(backlog, shard, needed, error);
    if (!ok || !*needed) backlog_release(backlog, shard);
    set_made(backlog, position, true);
    return ok;
}

// A listing costs about one request for every few hundred shards, and a collision one or a few.
static bool refresh_is_due(const Backlog *backlog) {
    const double routine = 20 + 0.3 * claims_run_count(backlog->claims) + 100 * backlog->refresh_seconds;
    return backlog->collisions > 1 + backlog->layout->shard_count / 256 ||
           clock_now() - backlog->refreshed > routine;
}

static bool offer_wait(Backlog *backlog, Offer *offer, Error *error) {
    int64_t position = find(backlog, MARK_CLAIMED);
    if (backlog->idle_since == 0) backlog->idle_since = clock_now();
    double pause = claims_pause(backlog->claims, clock_now() - backlog->idle_since);
    *offer = (Offer){OFFER_WAIT, .pause = fmax(pause, fmin(10 * backlog->refresh_seconds, 20))};
    backlog->cursor = position + 1;
    return claims_recheck(backlog->claims, claim_name(layout_shard(backlog->layout, position)).text, error);
}

bool backlog_next(Backlog *backlog, Offer *offer, Error *error) {
    for (bool fresh = false; backlog->shards_left > 0;) {
        if (stop_requested(backlog->stop)) return error_stopped(error);
        int64_t position = find(backlog, 0);
        if (position < 0 && fresh) return offer_wait(backlog, offer, error);
        if (position < 0 || refresh_is_due(backlog)) {
            if (!backlog_refresh(backlog, error)) return false;
            fresh = true;
            continue;
        }
        bool needed = false;
        if (!try_to_take(backlog, position, &needed, error)) return false;
        if (needed) {
            *offer = (Offer){OFFER_SHARD, layout_shard(backlog->layout, position)};
            backlog->cursor = position + 1;
            backlog->idle_since = 0;
            return true;
        }
        collide(backlog);
    }
    *offer = (Offer){OFFER_NONE};
    return true;
}

void backlog_release(const Backlog *backlog, Shard shard) {
    claims_release(backlog->claims, claim_name(shard).text);
}
