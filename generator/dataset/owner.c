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

enum { PART_HOST, PART_MACHINE, PART_PID, PART_START, PART_RANDOM, PART_CONFIG };

static const char *part(const Owner *owner, int number) {
    const char *at = owner->name;
    for (; number > 0 && *at; at++) number -= *at == '_';
    return at;
}

static bool same_part(const Owner *a, const Owner *b, int number) {
    return strncmp(part(a, number), part(b, number), strcspn(part(b, number), "_") + 1) == 0;
}

typedef struct {
    char state;
    uint64_t start; // tells a process from a later one with its number; 0 if unknown
} Process;

static Process process_read(long pid) {
    enum { FIELDS_TO_START = 20 };
    char line[1024] = {0};
    if (disk_read_part(path_printf("/proc/%ld/stat", pid).text, line, sizeof line - 1, 0) < 0)
        return (Process){0};
    const char *at = strrchr(line, ')');
    if (!at || !at[1]) return (Process){0};
    Process process = {.state = at[2]};
    for (int field = 0; at && field < FIELDS_TO_START; field++) at = strchr(at + 1, ' ');
    if (at) process.start = strtoull(at, NULL, 10);
    return process;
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
                   host, machine, (long)getpid(), process_read(getpid()).start, random, config);
    return owner;
}

ProcessState owner_process(const Owner *owner, const Owner *self) {
    long pid = strtol(part(owner, PART_PID), NULL, 10);
    if (!same_part(owner, self, PART_MACHINE) || pid <= 0 || pid > INT_MAX) return PROCESS_ELSEWHERE;
    if (kill((pid_t)pid, 0) != 0 && errno == ESRCH) return PROCESS_DEAD;
    Process process = process_read(pid);
    uint64_t start = strtoull(part(owner, PART_START), NULL, 10);
    bool replaced = process.start && start && process.start != start;
    return replaced || process.state == 'Z' || process.state == 'X' ? PROCESS_DEAD : PROCESS_RUNNING;
}

bool owner_agrees(const Owner *owner, const Owner *self) {
    return same_part(owner, self, PART_CONFIG);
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
    return path_printf("process %ld on %.*s", strtol(part(owner, PART_PID), NULL, 10),
                       (int)strcspn(owner->name, "_"), owner->name);
}
