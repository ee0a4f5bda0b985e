#include "kernels/cpu/host.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE = 1024 };

// What follows `key` on the first line of the file that holds it; NULL if there is none.
static char *find_line(const char *path, const char *key, char line[LINE]) {
    FILE *file = fopen(path, "re");
    if (!file) return NULL;
    char *found = NULL;
    while (!found && fgets(line, LINE, file)) found = strstr(line, key);
    if (fclose(file) != 0 || !found) return NULL;
    found[strcspn(found, "\n")] = '\0';
    return found + strlen(key);
}

// A number, or a quota and its period; infinity for "max" or a missing file.
static double read_limit(const char *root, const char *group, const char *name) {
    char path[2 * LINE], line[LINE], *end = NULL;
    if (snprintf(path, sizeof path, "%s%s/%s", root, group, name) < 0 || !find_line(path, "", line))
        return INFINITY;
    double limit = strtod(line, &end), period = strtod(end, NULL);
    return limit > 0 ? limit / (period > 0 ? period : 1) : INFINITY;
}

// The tightest limit on the way from this process's control group up to the root.
static double group_limit(const char *key, const char *root, const char *name) {
    char line[LINE], *group = find_line("/proc/self/cgroup", key, line);
    if (!group) return INFINITY;
    double limit = read_limit(root, group, name);
    for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        limit = fmin(limit, read_limit(root, group, name));
    }
    return limit;
}

static int usable_processors(void) {
    cpu_set_t mask;
    double count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                                 : (double)sysconf(_SC_NPROCESSORS_ONLN);
    const char *allocated = getenv("SLURM_CPUS_PER_TASK"); // some clusters allocate without binding
    if (allocated && strtod(allocated, NULL) >= 1) count = fmin(count, strtod(allocated, NULL));
    return (int)fmax(1, fmin(count, ceil(group_limit("0::", "/sys/fs/cgroup", "cpu.max"))));
}

void host_describe(Device *device, const char *instruction_set) {
    char line[LINE];
    const char *model = find_line("/proc/cpuinfo", "model name\t: ", line);
    if (snprintf(device->name, sizeof device->name, "%.200s, %s", model ? model : "CPU", instruction_set) < 0)
        device->name[0] = '\0';
    device->processors = usable_processors();

    double total = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    total = fmin(total, group_limit("0::", "/sys/fs/cgroup", "memory.max"));
    total = fmin(total, group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
    const char *available = find_line("/proc/meminfo", "MemAvailable:", line);
    device->memory = (size_t)total;
    device->free_memory = (size_t)(available ? fmin(total, 1024 * strtod(available, NULL)) : total);
}
