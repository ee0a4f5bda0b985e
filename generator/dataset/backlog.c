#include "generator/dataset/backlog.h"

#include "generator/base/hash.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MARK_MADE = 1,    // the shard exists, or this run has claimed it
    MARK_CLAIMED = 2, // another run has claimed it
    MARK_DAMAGED = 4, // its file is there, so a listing would take it for made
    MARK_OTHERS = 8,  // it belongs to another --task's share
};

static Label claim_name(Shard shard) {
    return label_printf("%s.%" PRId64, split_names[shard.split], shard.number);
}

static void set_made(Backlog *backlog, Shard shard, bool made) {
    uint8_t *mark = &backlog->marks[shard.position];
    if (made == (*mark & MARK_MADE)) return;
    *mark = (*mark & MARK_OTHERS) | (made ? MARK_MADE : 0);
    int change = made ? -1 : 1;
    if (*mark & MARK_OTHERS) {
        backlog->others_left += change;
    } else {
        backlog->shards_left += change;
        backlog->samples_left += change * shard.count;
    }
}

void backlog_reset(Backlog *backlog) {
    backlog->shards_left = backlog->samples_left = backlog->others_left = 0;
    FOR_SHARDS (shard, backlog->folder->dataset) {
        backlog->marks[shard.position] =
            MARK_MADE | (shard.number % backlog->share.tasks == backlog->share.task ? 0 : MARK_OTHERS);
        set_made(backlog, shard, false);
    }
    backlog->samples = backlog->samples_left;
}

bool backlog_start(Backlog *backlog, Error *error) {
    int64_t count = backlog->shards_left = backlog->folder->dataset->shard_count;
    backlog->samples_left = samples_total(backlog->folder->dataset->samples);
    if (count > MAX_SHARDS)
        return space_require(backlog, 0, error) &&
               error_set(error, ERROR_RUN, "%" PRId64 " shards are too many; raise output.samples_per_shard",
                         count);
    backlog->marks = memory_allocate((size_t)count, 1, error);
    if (!backlog->marks) return false;
    backlog_reset(backlog);
    return true;
}

void backlog_free(Backlog *backlog) {
    free(backlog->marks);
}

static bool mark_claimed(Backlog *backlog, Error *error) {
    const Folder *folder = backlog->folder;
    SCOPED(text_free) Text held = {0};
    if (!folder_check(folder, SAME_OR_EXTENDED, error) || !claims_review(folder->claims, &held, error))
        return false;
    for (int64_t position = 0; position < folder->dataset->shard_count; position++)
        backlog->marks[position] &= ~MARK_CLAIMED;
    FOR_NAMES (name, &held) {
        int64_t number = strtoll(name + strcspn(name, "0123456789"), NULL, 10);
        for (Split split = 0; split < SPLIT_COUNT && number < folder->dataset->shard_count; split++) {
            Shard shard = dataset_shard_of(folder->dataset, split, number);
            if (shard.count && strcmp(claim_name(shard).text, name) == 0)
                backlog->marks[shard.position] |= MARK_CLAIMED;
        }
    }
    return true;
}

// Claims are listed before shards. A run releases a claim only after publishing its shard, so a shard that is
// in neither listing is really free.
bool backlog_refresh(Backlog *backlog, Error *error) {
    const Folder *folder = backlog->folder;
    SCOPED(text_free) Text names = {0};
    double began = clock_now();
    backlog->temporaries = backlog->collisions = 0;
    if ((folder->claims && !mark_claimed(backlog, error)) || !dataset_list(folder->dataset, &names, error))
        return false;
    FOR_NAMES (name, &names) {
        Shard shard = shard_named(folder->dataset, name);
        Owner owner;
        if (shard.count && !(backlog->marks[shard.position] & MARK_DAMAGED)) set_made(backlog, shard, true);
        if (!owner_of_temporary(name, &owner)) continue;
        backlog->temporaries++;
        if (folder->claims && !claims_run_exists(folder->claims, &owner) &&
            !disk_remove(dataset_file(folder->dataset, name).text, error))
            return false;
    }
    backlog->refreshed = clock_now();
    backlog->refresh_seconds = backlog->refreshed - began;
    return true;
}

// Fails if the shard has to be made, and a file that gen could not make again is in its place.
static bool inspect_place(const Dataset *dataset, Shard shard, ShardStatus *status, Error *error) {
    if (!shard_inspect(dataset, shard, READ_SEAL, status, error)) return false;
    return shard_is_replaceable(status->state) ||
           error_set(error, ERROR_RUN,
                     "%.1500s is %s. gen needs its place for another shard, and would lose what it "
                     "holds; move it away, and run again",
                     shard_path(dataset, shard).text, status->trouble);
}

bool backlog_audit(Backlog *backlog, Seal *seals, Error *error) {
    const Dataset *dataset = backlog->folder->dataset;
    FOR_SHARDS (shard, dataset) {
        uint8_t mark = backlog->marks[shard.position];
        // Of another share's shards only the damaged ones are read, to see whether they were made again.
        if (!seals && !(mark & (mark & MARK_OTHERS ? MARK_DAMAGED : MARK_MADE))) continue;
        if (stop_requested(backlog->folder->stop)) return error_stopped(error);
        ShardStatus status;
        if (!inspect_place(dataset, shard, &status, error)) return false;
        if (seals) seals[shard.position] = status.seal;
        set_made(backlog, shard, status.state == SHARD_WHOLE);
        if (status.state > SHARD_MISSING) backlog->marks[shard.position] |= MARK_DAMAGED;
    }
    return true;
}

// The first shard from the cursor on whose marks are exactly these, MARK_DAMAGED aside. Its count is 0 if
// there is none.
static Shard find(const Backlog *backlog, uint8_t marks) {
    const Dataset *dataset = backlog->folder->dataset;
    for (int64_t step = 0; step < dataset->shard_count; step++) {
        int64_t position = (backlog->cursor + step) % dataset->shard_count;
        if ((backlog->marks[position] & ~MARK_DAMAGED) == marks) return dataset_shard(dataset, position);
    }
    return (Shard){0};
}

// Finds whether the shard must be made, and if so removes what is in its place. Hold the shard's claim.
static bool clear_place(const Folder *folder, Shard shard, bool *is_needed, Error *error) {
    const Dataset *dataset = folder->dataset;
    ShardStatus status;
    if (!folder_check(folder, SAME_OR_EXTENDED, error) || !inspect_place(dataset, shard, &status, error))
        return false;
    *is_needed = status.state != SHARD_WHOLE;
    if (!*is_needed) return true;
    Path split = dataset_split_folder(dataset, shard.split);
    if (status.state == SHARD_MISSING)
        return (!disk_exists(dataset_file(dataset, MANIFEST_FILE).text) ||
                folder_remove(folder, NULL, NULL, error)) &&
               (disk_exists(split.text) || (disk_make_folder(dataset_file(dataset, "data").text, error) &&
                                            disk_make_folder(split.text, error)));
    if (status.state != SHARD_SHORT)
        listener_tell(folder->listener, NOTICE_INFO, "%s is %s; making it again",
                      shard_path(dataset, shard).text, status.trouble);
    return folder_remove(folder, shard_name(dataset, shard).text, NULL, error);
}

static bool try_to_take(Backlog *backlog, Shard shard, bool *is_needed, Error *error) {
    bool taken = false;
    if (!claims_try(backlog->folder->claims, claim_name(shard).text, &taken, error)) return false;
    if (!taken) {
        backlog->marks[shard.position] |= MARK_CLAIMED;
        return true;
    }
    bool ok = clear_place(backlog->folder, shard, is_needed, error);
    if (!ok || !*is_needed) backlog_release(backlog, shard);
    set_made(backlog, shard, true);
    return ok;
}

// A collision is a try for a shard that another run has. It costs a request or a few to the file system, and
// a listing about one for every few hundred shards. So the folder is listed again once the collisions have
// cost as much, and otherwise so seldom that it takes under 1% of the time.
static bool refresh_is_due(const Backlog *backlog) {
    const double routine =
        20 + 0.3 * claims_run_count(backlog->folder->claims) + 100 * backlog->refresh_seconds;
    return backlog->collisions > 1 + backlog->folder->dataset->shard_count / 256 ||
           clock_now() - backlog->refreshed > routine;
}

// Each wait checks the next of the claims that block this run, and frees it if its owner is gone.
static bool wait_for_others(Backlog *backlog, double *pause, Error *error) {
    Claims *claims = backlog->folder->claims;
    Shard claimed = find(backlog, MARK_CLAIMED);
    if (backlog->idle_since == 0) backlog->idle_since = clock_now();
    *pause = fmax(claims_pause(claims, clock_now() - backlog->idle_since),
                  fmin(10 * backlog->refresh_seconds, 20));
    backlog->cursor = claimed.position + 1;
    return claims_recheck(claims, claim_name(claimed).text, error);
}

bool backlog_next(Backlog *backlog, Shard *shard, double *pause, Error *error) {
    const Folder *folder = backlog->folder;
    for (bool is_fresh = false; backlog->shards_left > 0;) {
        if (stop_requested(folder->stop)) return error_stopped(error);
        *shard = find(backlog, 0);
        if (!shard->count && is_fresh) return wait_for_others(backlog, pause, error);
        if (!shard->count || refresh_is_due(backlog)) {
            if (!backlog_refresh(backlog, error)) return false;
            is_fresh = true;
            continue;
        }
        bool is_needed = false;
        if (!try_to_take(backlog, *shard, &is_needed, error)) return false;
        if (is_needed) {
            backlog->cursor = shard->position + 1;
            backlog->idle_since = 0;
            return true;
        }
        // Another run is working near the cursor, so jump to a random shard.
        backlog->collisions++;
        backlog->random = hash_bytes(backlog->random, folder->self.name, strlen(folder->self.name));
        backlog->cursor = (int64_t)((backlog->random >> 16) % (uint64_t)folder->dataset->shard_count);
    }
    *shard = (Shard){0};
    return true;
}

void backlog_release(const Backlog *backlog, Shard shard) {
    claims_release(backlog->folder->claims, claim_name(shard).text);
}
