// From the value of --device to the devices that a run uses.
#include "generator/run/hardware.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

int devices_list_gpus(Device devices[MAX_DEVICES], Error *error) {
    if (!cuda_backend())
        return error_set(error, ERROR_RUN,
                         "this build has no CUDA, since it was made without nvcc or with CUDA=0");
    int count = cuda_backend()->list(devices, MAX_DEVICES, error);
    return count < MAX_DEVICES ? count : MAX_DEVICES;
}

bool device_try(Device *device, Error *error) {
    Queue queue = {.device = *device};
    device->backend->open(&queue, 1);
    bool works = device->backend->finish(&queue);
    device->backend->close(&queue);
    *device = queue.device;
    if (!works) *error = queue.error;
    return works;
}

static bool try_gpus(Device *devices, int count, Error *error) {
    for (int d = 0; d < count; d++)
        if (!device_try(&devices[d], error))
            return error_set(error, ERROR_RUN, "%s; choose other GPUs or the CPU with --device",
                             error->message);
    return true;
}

// The variable that shows that a scheduler, or the user, has set a GPU aside for this process; or NULL.
static const char *sign_of_allocated_gpu(void) {
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value) return !value[0] || value[0] == '-' || strcmp(value, "NoDevFiles") == 0 ? NULL : names[i];
    }
    return NULL;
}

// Reads ":0,1". Returns how many there are, or 0 for anything else.
static int parse_ordinals(const char *list, int ordinals[MAX_DEVICES]) {
    int count = 0;
    for (char separator = ':'; *list == separator && count < MAX_DEVICES; separator = ',') {
        size_t digits = strspn(++list, "0123456789");
        if (digits == 0 || digits > 4) return 0;
        ordinals[count] = (int)strtol(list, NULL, 10);
        for (int i = 0; i < count; i++)
            if (ordinals[i] == ordinals[count]) return 0;
        count++;
        list += digits;
    }
    return *list ? 0 : count;
}

// Keeps the GPUs that the choice lists, in its order; or all if it lists none.
static bool narrow_gpus(const char *choice, Device devices[MAX_DEVICES], int *count, Error *error) {
    int ordinals[MAX_DEVICES], wanted = parse_ordinals(choice + 4, ordinals);
    for (int i = 0; i < wanted; i++) {
        int at = i;
        while (at < *count && devices[at].ordinal != ordinals[i]) at++;
        if (at == *count)
            return error_set(error, ERROR_RUN,
                             "--device %s: there is no usable cuda:%d; `gen devices` lists those that are",
                             choice, ordinals[i]);
        Device chosen = devices[at];
        devices[at] = devices[i];
        devices[i] = chosen;
    }
    if (wanted) *count = wanted;
    return true;
}

static bool is_auto(const char *choice) {
    return !choice || strcasecmp(choice, "auto") == 0;
}

void devices_warn(const char *choice, Listener listener) {
    Device devices[MAX_DEVICES];
    Error reason;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    // No warning if a GPU was allocated, as devices_select then fails, or if the user has hidden the GPUs.
    if (!is_auto(choice) || visible || sign_of_allocated_gpu() || !cuda_backend()) return;
    if (cuda_backend()->driver_fails() && !devices_list_gpus(devices, &reason))
        listener_tell(listener, NOTICE_WARNING, "running on the CPU, which is far slower: %s",
                      reason.message);
}

int devices_select(const char *choice, Device devices[MAX_DEVICES], Error *error) {
    if (!devices_check_choice(choice, error)) return 0;
    if (choice && strcasecmp(choice, "cpu") == 0) return cpu_backend()->list(devices, 1, error);
    Error reason;
    int count = devices_list_gpus(devices, &reason);
    const char *sign = sign_of_allocated_gpu();
    if (count)
        return (is_auto(choice) || narrow_gpus(choice, devices, &count, error)) &&
                       try_gpus(devices, count, error)
                   ? count
                   : 0;
    if (!is_auto(choice))
        return error_set(error, ERROR_RUN,
                         "--device %s: no usable GPU: %s; use --device cpu to run without one", choice,
                         reason.message);
    if (!sign) return cpu_backend()->list(devices, 1, error);
    return error_set(
        error, ERROR_RUN,
        "%s says that a GPU was allocated, but it does not work: %s; use --device cpu to run without it",
        sign, reason.message);
}

bool devices_check_choice(const char *choice, Error *error) {
    int ordinals[MAX_DEVICES];
    if (is_auto(choice) || strcasecmp(choice, "cpu") == 0) return true;
    if (strncasecmp(choice, "cuda", 4) == 0 && (!choice[4] || parse_ordinals(choice + 4, ordinals)))
        return true;
    return error_set(error, ERROR_USAGE, "--device %s: use auto, cpu, cuda, or distinct GPUs as in cuda:0,1",
                     choice);
}
