// The shards that are still to be made, and which of them this run should take next. It learns from
// listings of folders, so that a run touches few shards other than its own.
#ifndef WAVEGEN_BACKLOG_H
#define WAVEGEN_BACKLOG_H

#include "generator/dataset/folder.h"

// The shards that one --task makes: those whose number in their split is `task` modulo `tasks`.
typedef struct {
    int64_t task, tasks;
} TaskShare;

// Set the first two members and zero the rest.
typedef struct {
    const Folder *folder;
    TaskShare share;

    uint8_t *marks;                    // flags for each shard, by its position
    int64_t cursor;                    // where the search for the next shard begins
    int64_t samples;                   // in the share
    int64_t shards_left, samples_left; // in the share, and neither made nor taken by this run
    int64_t others_left;               // the shards still to be made outside the share
    int64_t temporaries;               // shards' files in the making, or left by dead runs
    int64_t collisions;                // tries for a shard that another run had, since the latest refresh
    double refreshed, refresh_seconds, idle_since;
    uint64_t random;
} Backlog;

bool backlog_start(Backlog *backlog, Error *error);
void backlog_free(Backlog *backlog);
// Marks every shard as missing again.
void backlog_reset(Backlog *backlog);

// Lists the folders, and marks a shard as made if its name is there. Once the run has joined the folder, it
// also removes what dead runs left.
bool backlog_refresh(Backlog *backlog, Error *error);
// Corrects the marks by reading seals. With `seals` it reads every shard's into that array. With NULL it
// reads only those of the share's made shards, and of the damaged shards outside the share.
bool backlog_audit(Backlog *backlog, Seal *seals, Error *error);

// Claims a shard that is still to be made. If there is none, its count is 0; and if other runs hold all that
// is left, *pause is set to the seconds to wait before asking again.
bool backlog_next(Backlog *backlog, Shard *shard, double *pause, Error *error);
// Safe from any thread.
void backlog_release(const Backlog *backlog, Shard shard);

// ---- The disk's space (space.c)

// The estimated bytes of `shards` shards that hold `samples` samples in all, before any compression.
double space_needed(const Dataset *dataset, int64_t shards, int64_t samples);
// Fails unless the disk has room for the rest of the share, once `freed` more bytes are free. If it might fit
// once compressed, this only warns.
bool space_require(const Backlog *backlog, double freed, Error *error);
// Warns if the disk lacks room for the dataset; for commands that write no shards.
void space_warn(const Dataset *dataset, Listener listener);

#endif
