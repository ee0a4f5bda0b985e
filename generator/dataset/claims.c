#include "generator/dataset/claims.h"

#include "generator/base/ticker.h"
#include "generator/base/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUN_PREFIX "run."

enum { BEATS_PER_TIMEOUT = 6, WATCHED_RUNS = 8, ATTEMPTS = 100 };

// What is known of another run. Silence is timed on our own clock, so no two clocks need agree.
typedef struct {
    Owner owner;
    uint64_t beat;       // the counter in its heartbeat file
    double since;        // when that value was first seen; 0 until the file is first read
    bool was_seen_alive; // the counter has changed since then
    bool is_dead;
} Peer;

typedef struct {
    Peer *runs; // sorted by name
    int count, capacity;
} PeerList;

struct Claims {
    Path folder;
    OpenFolder dataset; // as it was on joining, wherever it is moved
    Owner self;
    double timeout;
    PeerList others;

    Ticker *heartbeat;
    uint64_t beat;
    int stale_tries; // in a row
};

static Path claim_path(const Claims *claims, const char *name) {
    return path_printf("%s/%s", claims->folder.text, name);
}

static Path run_path(const Claims *claims, const Owner *owner) {
    return path_printf("%s/" RUN_PREFIX "%s", claims->folder.text, owner->name);
}

// Other NFS clients see the bytes only once the file is closed.
static bool write_and_close(int file, const void *bytes, size_t length) {
    if (disk_write_at(file, bytes, length, 0)) return close(file) == 0;
    disk_close(file);
    return false;
}

// Writes the next count into this run's heartbeat file, and so restores the file if others took the run for
// dead. The last run to leave removes the claims' folder, maybe just as this one has made it. The dataset's
// own folder, once gone, is never made again.
static bool beat(Claims *claims, Error *error) {
    uint64_t count = __atomic_add_fetch(&claims->beat, 1, __ATOMIC_RELAXED);
    Path path = run_path(claims, &claims->self);
    for (int attempt = 1;; attempt++) {
        int file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (file >= 0 && write_and_close(file, &count, sizeof count)) return true;
        if (!disk_is_gone(errno) || attempt == ATTEMPTS) return disk_fail(error, "write", path.text);
        if (!disk_make_folder(claims->folder.text, error)) return false;
    }
}

static void beat_on_tick(void *claims) {
    Error ignored; // at worst, another run repeats some work
    (void)beat(claims, &ignored);
}

static void leave(Claims *claims) {
    (void)unlink(run_path(claims, &claims->self).text);
    (void)rmdir(claims->folder.text);
    (void)unlinkat(claims->dataset.descriptor,
                   path_printf(CLAIMS_FOLDER "/" RUN_PREFIX "%s", claims->self.name).text, 0);
    disk_close(claims->dataset.descriptor);
    free(claims->others.runs);
    free(claims);
}

Claims *claims_open(const char *directory, const Owner *self, double timeout, Error *error) {
    Claims *claims = malloc(sizeof *claims);
    if (!claims) return (void)error_no_memory(error), NULL;
    *claims = (Claims){path_printf("%s/" CLAIMS_FOLDER, directory), .self = *self, .timeout = timeout};
    if ((disk_open_folder(directory, &claims->dataset) || disk_fail(error, "open", directory)) &&
        beat(claims, error)) {
        claims->heartbeat = ticker_start(timeout / BEATS_PER_TIMEOUT, beat_on_tick, claims);
        if (claims->heartbeat) return claims;
        (void)error_no_memory(error);
    }
    leave(claims);
    return NULL;
}

void claims_close(Claims *claims) {
    if (!claims) return;
    ticker_stop(claims->heartbeat);
    leave(claims);
}

const Owner *claims_self(const Claims *claims) {
    return &claims->self;
}

void claims_abandon(const char *directory, const Owner *self) {
    (void)unlink(path_printf("%s/" CLAIMS_FOLDER "/" RUN_PREFIX "%s", directory, self->name).text);
}

// NFS says ESTALE when another host has just freed or taken the claim, which then counts as not taken. If it
// says so every time, the mount itself is stale.
static bool yield_stale_claim(Claims *claims, const char *path, Error *error) {
    return __atomic_add_fetch(&claims->stale_tries, 1, __ATOMIC_RELAXED) < ATTEMPTS ||
           disk_fail(error, "write", path);
}

bool claims_try(Claims *claims, const char *name, bool *taken, Error *error) {
    Path path = claim_path(claims, name);
    int file = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *taken = file >= 0 && write_and_close(file, claims->self.name, strlen(claims->self.name));
    if (*taken || errno == EEXIST) {
        __atomic_store_n(&claims->stale_tries, 0, __ATOMIC_RELAXED);
        return true;
    }
    if (errno == ESTALE) return yield_stale_claim(claims, path.text, error);
    if (errno == ENOENT) return beat(claims, error);
    (void)disk_fail(error, "write", path.text);
    if (file >= 0) (void)unlink(path.text);
    return false;
}

// NFS calls a file stale if it was there a moment ago. Another may have its name now.
typedef enum { FILE_ABSENT, FILE_STALE, FILE_PRESENT } Presence;

// Bytes that cannot be read keep their old values.
static Presence read_small(const char *path, void *bytes, size_t capacity) {
    if (disk_read_part(path, bytes, capacity, 0) >= 0 || !disk_is_gone(errno)) return FILE_PRESENT;
    return errno == ESTALE ? FILE_STALE : FILE_ABSENT;
}

static Presence read_owner(const Claims *claims, const char *name, Owner *owner) {
    *owner = (Owner){0};
    return read_small(claim_path(claims, name).text, owner->name, sizeof owner->name - 1);
}

bool claims_is_own(const Claims *claims, const char *name) {
    Owner owner;
    return read_owner(claims, name, &owner) == FILE_PRESENT && strcmp(owner.name, claims->self.name) == 0;
}

void claims_release(Claims *claims, const char *name) {
    // Should this fail, the claim lapses when the run ends.
    if (claims_is_own(claims, name)) (void)unlink(claim_path(claims, name).text);
}

bool claims_is_held(const Claims *claims, const char *name) {
    Owner owner;
    return read_owner(claims, name, &owner) != FILE_ABSENT;
}

static int compare_peers(const void *a, const void *b) {
    return strcmp(((const Peer *)a)->owner.name, ((const Peer *)b)->owner.name);
}

static const Peer *peer_find(const PeerList *peers, const Owner *owner) {
    Peer key = {*owner};
    return peers->count ? bsearch(&key, peers->runs, (size_t)peers->count, sizeof key, compare_peers) : NULL;
}

int claims_run_count(const Claims *claims) {
    return claims->others.count + 1;
}

bool claims_run_exists(const Claims *claims, const Owner *owner) {
    const Peer *peer = peer_find(&claims->others, owner);
    if (peer) return !peer->is_dead;
    uint64_t beat = 0;
    return strcmp(owner->name, claims->self.name) == 0 ||
           read_small(run_path(claims, owner).text, &beat, sizeof beat) != FILE_ABSENT;
}

// Frees a claim whose run is gone. `waits` says that this run is waiting for it.
static bool free_if_ownerless(Claims *claims, const char *name, bool waits, Error *error) {
    Owner owner, again;
    if (read_owner(claims, name, &owner) != FILE_PRESENT) return true;
    // An empty claim is either being written, or its maker was killed just then.
    if (!owner.name[0] && !pause_for(POLL_SECONDS, NULL, error)) return false;
    // A run waits only for claims that it is not working on, so one in its own name is left from a failed
    // call.
    bool is_own = strcmp(owner.name, claims->self.name) == 0;
    if (owner.name[0] && !(is_own && waits) && claims_run_exists(claims, &owner)) return true;
    if (read_owner(claims, name, &again) != FILE_PRESENT || strcmp(owner.name, again.name) != 0) return true;
    return disk_remove(claim_path(claims, name).text, error);
}

bool claims_recheck(Claims *claims, const char *name, Error *error) {
    return free_if_ownerless(claims, name, true, error);
}

typedef struct {
    const Claims *claims;
    PeerList peers;
    Text names; // of claims, each ending in a NUL
} Listing;

static bool note_entry(void *context, const char *name, Error *error) {
    Listing *listing = context;
    if (strncmp(name, RUN_PREFIX, strlen(RUN_PREFIX)) != 0) {
        if (name[0] != '.') text_add_bytes(&listing->names, name, strlen(name) + 1);
        return !listing->names.failed || error_no_memory(error);
    }
    Peer peer = {0};
    name += strlen(RUN_PREFIX);
    if (strlen(name) >= sizeof peer.owner.name || strcmp(name, listing->claims->self.name) == 0) return true;
    memcpy(peer.owner.name, name, strlen(name));
    PeerList *peers = &listing->peers;
    if (peers->count == peers->capacity) {
        Peer *runs = realloc(peers->runs, (size_t)(2 * peers->capacity + 8) * sizeof *runs);
        if (!runs) return error_no_memory(error);
        *peers = (PeerList){runs, peers->count, 2 * peers->capacity + 8};
    }
    const Peer *known = peer_find(&listing->claims->others, &peer.owner);
    peers->runs[peers->count++] = known && !known->is_dead ? *known : peer;
    return true;
}

// Returns how long the run has been silent.
static double read_heartbeat(const Claims *claims, Peer *peer) {
    uint64_t beat = peer->beat;
    double now = clock_now();
    (void)read_small(run_path(claims, &peer->owner).text, &beat, sizeof beat);
    if (peer->since > 0 && beat != peer->beat) peer->was_seen_alive = true;
    if (peer->since == 0 || beat != peer->beat) peer->since = now;
    peer->beat = beat;
    return now - peer->since;
}

// If every run read every heartbeat, the traffic would grow as the square of their number. So each reads only
// those of the few runs that follow it by name, and a few more for each of them that is silent. Every run is
// then watched by some other, and a lone survivor soon watches them all.
static bool find_dead(Claims *claims) {
    PeerList *peers = &claims->others;
    int start = 0, budget = WATCHED_RUNS;
    bool found = false;
    while (start < peers->count && strcmp(peers->runs[start].owner.name, claims->self.name) < 0) start++;
    for (int i = 0; i < peers->count; i++) {
        Peer *peer = &peers->runs[(start + i) % peers->count];
        peer->is_dead = owner_process(&peer->owner, &claims->self) == PROCESS_DEAD;
        bool is_rival = !owner_agrees(&peer->owner, &claims->self);
        if (!peer->is_dead && (budget > 0 || is_rival || (peer->since > 0 && !peer->was_seen_alive))) {
            double silence = read_heartbeat(claims, peer);
            budget += silence > claims->timeout / 3 ? WATCHED_RUNS : -1;
            peer->is_dead = silence > claims->timeout;
        }
        found |= peer->is_dead;
    }
    return found;
}

static bool remove_dead(Claims *claims, Error *error) {
    PeerList *peers = &claims->others;
    int living = 0;
    bool ok = true;
    for (int i = 0; i < peers->count; i++)
        if (!peers->runs[i].is_dead)
            peers->runs[living++] = peers->runs[i];
        else if (ok)
            ok = disk_remove(run_path(claims, &peers->runs[i].owner).text, error);
    peers->count = living;
    return ok;
}

bool claims_review(Claims *claims, DiskVisitor *visit, void *context, Error *error) {
    Listing listing = {claims};
    bool ok = disk_list(claims->folder.text, note_entry, &listing, error);
    if (listing.peers.count)
        qsort(listing.peers.runs, (size_t)listing.peers.count, sizeof(Peer), compare_peers);
    free(claims->others.runs);
    claims->others = listing.peers;
    // Reading every claim is costly, so it is done only when some may have lost their owner.
    bool reads_claims = find_dead(claims) || claims->others.count == 0;
    ok = ok && remove_dead(claims, error);
    const char *names = text_get(&listing.names);
    for (const char *name = names; ok && name < names + listing.names.length; name += strlen(name) + 1) {
        if (reads_claims) ok = free_if_ownerless(claims, name, false, error);
        if (ok && visit && (!reads_claims || claims_is_held(claims, name))) ok = visit(context, name, error);
    }
    text_free(&listing.names);
    return ok;
}

double claims_pause(const Claims *claims, double waited) {
    const double shortest = 0.02, longest = 2, per_run = 0.01;
    return fmax(fmin(shortest + waited / 4, fmin(longest, claims->timeout / 12)),
                per_run * claims_run_count(claims));
}

bool claims_change_folder(Claims *claims, const int *stop, FolderChange *change, void *context,
                          Error *error) {
    enum { MOST_TRIES = 8 };
    double began = clock_now();
    bool is_done = false;
    for (int tries = 0; change(context, false, &is_done, error);) {
        bool taken = false;
        if (is_done) return true;
        if (!claims_try(claims, FOLDER_CLAIM, &taken, error)) return false;
        if (taken) {
            bool ok = change(context, true, &is_done, error);
            bool was_lost = !ok && error->kind == ERROR_RUN &&
                            (disk_is_gone(error->system_error) || !claims_is_own(claims, FOLDER_CLAIM));
            claims_release(claims, FOLDER_CLAIM);
            if (!was_lost || ++tries == MOST_TRIES) return ok;
        } else if (!claims_review(claims, NULL, NULL, error) ||
                   !claims_recheck(claims, FOLDER_CLAIM, error) ||
                   !pause_for(claims_pause(claims, clock_now() - began), stop, error)) {
            return false;
        }
    }
    return false;
}

bool claims_require_no_rival(Claims *claims, const int *stop, Listener listener, Error *error) {
    double began = clock_now();
    for (bool told = false;; told = true) {
        if (!claims_review(claims, NULL, NULL, error)) return false;
        int unknown = 0;
        for (int i = 0; i < claims->others.count; i++) {
            const Peer *peer = &claims->others.runs[i];
            if (owner_agrees(&peer->owner, &claims->self)) continue;
            if (peer->was_seen_alive || owner_process(&peer->owner, &claims->self) == PROCESS_RUNNING)
                return error_set(error, ERROR_USAGE,
                                 "--overwrite refused: %.200s is still at work in the folder, with another "
                                 "config; stop it first, or use another --output",
                                 owner_describe(&peer->owner).text);
            unknown++;
        }
        if (!unknown) return true;
        if (!told)
            listener_tell(listener, NOTICE_INFO,
                          "waiting up to %s to see whether a run on another host is alive",
                          label_seconds(claims->timeout).text);
        if (!pause_for(claims_pause(claims, clock_now() - began), stop, error)) return false;
    }
}
