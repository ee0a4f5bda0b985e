#include "generator/base/hash.h"
#include "generator/dataset/claims.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// The numbers in an owner's name. Those that cannot be read are 0.
typedef struct {
    uint64_t machine, start, config;
    long pid;
} OwnerNumbers;

static OwnerNumbers numbers_of(const Owner *owner) {
    OwnerNumbers numbers = {0};
    (void)sscanf(owner->name + strcspn(owner->name, "_"), // NOLINT(cert-err34-c)
                 "_%" SCNx64 "_%ld_%" SCNu64 "_%*x_%" SCNx64, &numbers.machine, &numbers.pid, &numbers.start,
                 &numbers.config);
    return numbers;
}

// The process's start time, which tells it from a later process with the same pid; 0 if that is unknown.
static uint64_t process_start(long pid, bool *has_ended) {
    enum { FIELDS_TO_START = 20 };
    char line[1024] = {0};
    (void)disk_read_part(path_printf("/proc/%ld/stat", pid).text, line, sizeof line - 1,
                         0); // or it stays empty
    const char *at = strrchr(line, ')');
    *has_ended = at && at[1] && (at[2] == 'Z' || at[2] == 'X');
    for (int field = 0; at && field < FIELDS_TO_START; field++) at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

// Process numbers mean the same only within one boot of one host, and one container on it.
static uint64_t machine_hash(const char *host) {
    char boot[64] = {0};
    struct stat space;
    (void)disk_read_part("/proc/sys/kernel/random/boot_id", boot, sizeof boot - 1, 0); // or it stays empty
    uint64_t hash = hash_bytes(hash_bytes(HASH_START, host, strlen(host)), boot, strlen(boot));
    return stat("/proc/self/ns/pid", &space) == 0 ? hash_bytes(hash, &space.st_ino, sizeof space.st_ino)
                                                  : hash;
}

Owner owner_of_this_run(const Ensemble *ensemble) {
    char host[256] = {0};
    if (gethostname(host, sizeof host - 1) != 0) host[0] = '\0';
    uint64_t machine = machine_hash(host);
    host[strcspn(host, ".")] = '\0';
    for (char *at = host; *at; at++)
        if (!isalnum((unsigned char)*at)) *at = '-';

    uint32_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random) random = (uint32_t)time(NULL);
    uint64_t config = hash_bytes(HASH_START, ensemble->config_hash, strlen(ensemble->config_hash));
    config = hash_bytes(config, ensemble->samples, sizeof ensemble->samples);

    Owner owner = {0};
    (void)snprintf(owner.name, sizeof owner.name, "%.32s_%016" PRIx64 "_%ld_%" PRIu64 "_%08x_%016" PRIx64,
                   host, machine, (long)getpid(), process_start(getpid(), &(bool){false}), random, config);
    return owner;
}

ProcessState owner_process(const Owner *owner, const Owner *self) {
    OwnerNumbers run = numbers_of(owner);
    if (run.machine != numbers_of(self).machine || run.pid <= 0 || run.pid > INT_MAX)
        return PROCESS_ELSEWHERE;
    if (kill((pid_t)run.pid, 0) != 0 && errno == ESRCH) return PROCESS_DEAD;
    bool has_ended = false;
    uint64_t start = process_start(run.pid, &has_ended);
    return has_ended || (start && run.start && start != run.start) ? PROCESS_DEAD : PROCESS_RUNNING;
}

bool owner_agrees(const Owner *owner, const Owner *self) {
    return numbers_of(owner).config == numbers_of(self).config;
}

Path owner_temporary(const Owner *owner, const char *folder, const char *tag) {
    return path_printf("%s/.wavegen.%s.%s.tmp", folder, owner->name, tag);
}

bool owner_of_temporary(const char *path, Owner *owner) {
    char after = 0;
    return sscanf(path_name(path), ".wavegen.%127[^.]%c", owner->name, &after) == 2 && after == '.' &&
           strcmp(strrchr(path, '.'), ".tmp") == 0;
}

Path owner_describe(const Owner *owner) {
    return path_printf("process %ld on %.*s", numbers_of(owner).pid, (int)strcspn(owner->name, "_"),
                       owner->name);
}
