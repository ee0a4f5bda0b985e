#include "generator/dataset/claims.h"

#include "generator/base/waiting.h"

#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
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

struct Claims {
    Path folder;
    OpenFolder dataset; // the folder that the run joined, even if it is moved later
    Owner self;
    double timeout;
    Peer *peers; // sorted by name
    int peer_count, living_count;

    Ticker *heartbeat;
    _Atomic uint64_t beat;
    atomic_int stale_tries; // consecutive tries for a claim that failed with ESTALE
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
    uint64_t count = ++claims->beat;
    Path path = run_path(claims, &claims->self);
    for (int attempt = 1;; attempt++) {
        int file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (file >= 0 && write_and_close(file, &count, sizeof count)) return true;
        if (!disk_is_gone(errno) || attempt == ATTEMPTS) return disk_fail(error, "write", path.text);
        if (!disk_make_folder(claims->folder.text, error)) return false;
    }
}

static void beat_on_tick(void *claims) {
    (void)beat(claims, &(Error){0}); // at worst, another run repeats some work
}

Claims *claims_open(const char *directory, const Owner *self, double timeout, Error *error) {
    Claims *claims = malloc(sizeof *claims);
    if (!claims) return (void)error_no_memory(error), NULL;
    *claims =
        (Claims){path_printf("%s/" CLAIMS_FOLDER, directory), disk_open_folder(directory), *self, timeout};
    int cause = -claims->dataset.descriptor;
    if ((cause <= 0 || disk_fail_with(error, "open", directory, cause)) && beat(claims, error)) {
        claims->heartbeat = ticker_start(timeout / BEATS_PER_TIMEOUT, beat_on_tick, claims);
        if (claims->heartbeat) return claims;
        (void)error_no_memory(error);
    }
    claims_close(claims);
    return NULL;
}

// The heartbeat file is also removed through the descriptor, in case the dataset has been moved.
void claims_close(Claims *claims) {
    if (!claims) return;
    ticker_stop(claims->heartbeat);
    (void)unlink(run_path(claims, &claims->self).text);
    (void)rmdir(claims->folder.text);
    (void)unlinkat(claims->dataset.descriptor,
                   path_printf(CLAIMS_FOLDER "/" RUN_PREFIX "%s", claims->self.name).text, 0);
    disk_close_folder(&claims->dataset);
    free(claims->peers);
    free(claims);
}

void claims_abandon(const char *directory, const Owner *self) {
    (void)unlink(path_printf("%s/" CLAIMS_FOLDER "/" RUN_PREFIX "%s", directory, self->name).text);
}

bool claims_try(Claims *claims, const char *name, bool *taken, Error *error) {
    Path path = claim_path(claims, name);
    int file = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *taken = file >= 0 && write_and_close(file, claims->self.name, strlen(claims->self.name));
    if (*taken || errno == EEXIST) {
        claims->stale_tries = 0;
        return true;
    }
    // NFS says ESTALE when another host has just freed or taken the claim, which then counts as not taken. If
    // it says so every time, the mount itself is stale.
    if (errno == ESTALE) return ++claims->stale_tries < ATTEMPTS || disk_fail(error, "write", path.text);
    if (errno == ENOENT) return beat(claims, error);
    (void)disk_fail(error, "write", path.text);
    if (file >= 0) (void)unlink(path.text);
    return false;
}

// NFS reports ESTALE for a file that was just removed. Another file may have taken its name since.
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
    // If unlinking fails, other runs free the claim once this run has ended.
    if (claims_is_own(claims, name)) (void)unlink(claim_path(claims, name).text);
}

bool claims_is_held(const Claims *claims, const char *name) {
    return read_owner(claims, name, &(Owner){0}) != FILE_ABSENT;
}

static int compare_peers(const void *a, const void *b) {
    return strcmp(((const Peer *)a)->owner.name, ((const Peer *)b)->owner.name);
}

static const Peer *find_peer(const Claims *claims, const Owner *owner) {
    if (!claims->peer_count) return NULL;
    return bsearch(&(Peer){*owner}, claims->peers, (size_t)claims->peer_count, sizeof(Peer), compare_peers);
}

int claims_run_count(const Claims *claims) {
    return claims->living_count + 1;
}

bool claims_run_exists(const Claims *claims, const Owner *owner) {
    const Peer *peer = find_peer(claims, owner);
    return (peer && !peer->is_dead) || strcmp(owner->name, claims->self.name) == 0 ||
           read_small(run_path(claims, owner).text, &(uint64_t){0}, sizeof(uint64_t)) != FILE_ABSENT;
}

// Frees a claim whose run is gone. `waits` says that this run is waiting for it.
static bool free_if_ownerless(Claims *claims, const char *name, bool waits, Error *error) {
    Owner owner, again;
    if (read_owner(claims, name, &owner) != FILE_PRESENT) return true;
    // An empty claim is either being written, or its maker was killed just then.
    if (!owner.name[0] && !pause_for(POLL_SECONDS, NULL, error)) return false;
    // A run never waits for a claim that it is working on, so one in its own name is left from a failed call.
    bool is_own = strcmp(owner.name, claims->self.name) == 0;
    if (owner.name[0] && !(is_own && waits) && claims_run_exists(claims, &owner)) return true;
    if (read_owner(claims, name, &again) != FILE_PRESENT || strcmp(owner.name, again.name) != 0) return true;
    return disk_remove(claim_path(claims, name).text, error);
}

bool claims_recheck(Claims *claims, const char *name, Error *error) {
    return free_if_ownerless(claims, name, true, error);
}

static bool is_heartbeat(const char *name) {
    return strncmp(name, RUN_PREFIX, strlen(RUN_PREFIX)) == 0;
}

// Takes the runs whose heartbeat files are among the names, and keeps what was known of them.
static bool list_peers(Claims *claims, const Text *names, Error *error) {
    int count = 0;
    FOR_NAMES (name, names) count += is_heartbeat(name);
    Peer *peers = calloc((size_t)count + 1, sizeof *peers);
    if (!peers) return error_no_memory(error);
    count = 0;
    FOR_NAMES (name, names) {
        const char *owner = is_heartbeat(name) ? name + strlen(RUN_PREFIX) : NULL;
        if (!owner || strlen(owner) >= sizeof(Owner) || strcmp(owner, claims->self.name) == 0) continue;
        Peer *peer = &peers[count++];
        memcpy(peer->owner.name, owner, strlen(owner));
        const Peer *known = find_peer(claims, &peer->owner);
        if (known && !known->is_dead) *peer = *known;
    }
    qsort(peers, (size_t)count, sizeof *peers, compare_peers);
    free(claims->peers);
    claims->peers = peers;
    claims->peer_count = claims->living_count = count;
    return true;
}

// Returns the least time for which the run has been silent. A slow read must not count as its silence.
static double read_heartbeat(const Claims *claims, Peer *peer) {
    uint64_t beat = peer->beat;
    double now = clock_now();
    (void)read_small(run_path(claims, &peer->owner).text, &beat, sizeof beat);
    if (peer->since > 0 && beat != peer->beat) peer->was_seen_alive = true;
    if (peer->since == 0 || beat != peer->beat) peer->since = now = clock_now();
    peer->beat = beat;
    return now - peer->since;
}

// If every run read every heartbeat, the traffic would grow as the square of their number. So each reads only
// those of the few runs that follow it by name, and a few more for each of them that is silent. Every run is
// then watched by some other, and a lone survivor soon watches them all.
static bool remove_dead(Claims *claims, Error *error) {
    int start = 0, budget = WATCHED_RUNS;
    while (start < claims->peer_count && strcmp(claims->peers[start].owner.name, claims->self.name) < 0)
        start++;
    for (int i = 0; i < claims->peer_count; i++) {
        Peer *peer = &claims->peers[(start + i) % claims->peer_count];
        peer->is_dead = owner_process(&peer->owner, &claims->self) == PROCESS_DEAD;
        bool is_rival = !owner_agrees(&peer->owner, &claims->self);
        if (!peer->is_dead && (budget > 0 || is_rival || (peer->since > 0 && !peer->was_seen_alive))) {
            double silence = read_heartbeat(claims, peer);
            budget += silence > claims->timeout / 3 ? WATCHED_RUNS : -1;
            peer->is_dead = silence > claims->timeout;
        }
        claims->living_count -= peer->is_dead;
        if (peer->is_dead && !disk_remove(run_path(claims, &peer->owner).text, error)) return false;
    }
    return true;
}

bool claims_review(Claims *claims, Text *held, Error *error) {
    SCOPED(text_free) Text names = {0};
    if (!disk_list(claims->folder.text, "", &names, error) || !list_peers(claims, &names, error) ||
        !remove_dead(claims, error))
        return false;
    // Reading every claim is costly, so it is done only when some may have lost their owner.
    bool reads_claims = claims->living_count < claims->peer_count || claims->living_count == 0;
    FOR_NAMES (name, &names) {
        if (name[0] == '.' || is_heartbeat(name)) continue;
        if (reads_claims && !free_if_ownerless(claims, name, false, error)) return false;
        if (held && (!reads_claims || claims_is_held(claims, name)))
            text_add_bytes(held, name, strlen(name) + 1);
    }
    return !held || !held->failed || error_no_memory(error);
}

double claims_pause(const Claims *claims, double waited) {
    const double shortest = 0.02, longest = 2, per_run = 0.01;
    return fmax(fmin(shortest + waited / 4, fmin(longest, claims->timeout / 12)),
                per_run * claims_run_count(claims));
}

bool claims_require_no_rival(Claims *claims, const int *stop, Listener listener, Error *error) {
    double began = clock_now();
    for (bool told = false;; told = true) {
        if (!claims_review(claims, NULL, error)) return false;
        int unknown = 0;
        for (int i = 0; i < claims->peer_count; i++) {
            const Peer *peer = &claims->peers[i];
            if (peer->is_dead || owner_agrees(&peer->owner, &claims->self)) continue;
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
