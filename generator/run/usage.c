#include "generator/run/usage.h"

#include "kernels/cuda/identity.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PERIOD_NS = 100 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000 };

// NVML comes with the driver, not with the compiler, so the little that is needed is declared here.
// Its calls return 0 on success.
typedef struct {
    unsigned gpu, memory;
} NvmlPercents;

typedef struct {
    unsigned long long total, free, used;
} NvmlMemory;

typedef struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*find_by_uuid)(const char *uuid, void **card);
    int (*find_by_bus_id)(const char *bus_id, void **card);
    int (*utilisation)(void *card, NvmlPercents *percents);
    int (*power)(void *card, unsigned *milliwatts);
    int (*memory)(void *card, NvmlMemory *memory);
} Nvml;

typedef struct {
    double sum;
    int64_t count;
} Mean;

typedef struct {
    void *card;
    GpuUsage usage;
    Mean utilisation, watts;
} Gauge;

struct UsageMeter {
    Nvml nvml;
    Gauge gauges[MAX_DEVICES];
    int count;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool finished;
};

// The library stays loaded: others in this process may share it.
static bool nvml_open(Nvml *nvml) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return false;
    return (nvml->init = dlsym(library, "nvmlInit_v2")) &&
           (nvml->shutdown = dlsym(library, "nvmlShutdown")) &&
           (nvml->find_by_uuid = dlsym(library, "nvmlDeviceGetHandleByUUID")) &&
           (nvml->find_by_bus_id = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2")) &&
           (nvml->utilisation = dlsym(library, "nvmlDeviceGetUtilizationRates")) &&
           (nvml->power = dlsym(library, "nvmlDeviceGetPowerUsage")) &&
           (nvml->memory = dlsym(library, "nvmlDeviceGetMemoryInfo")) && nvml->init() == 0;
}

static void mean_add(Mean *mean, double value) {
    mean->sum += value;
    mean->count++;
}

static double mean_value(Mean mean) {
    return mean.count ? mean.sum / (double)mean.count : NAN;
}

static void gauge_read(Gauge *gauge, const Nvml *nvml) {
    NvmlPercents percents;
    unsigned milliwatts;
    NvmlMemory memory;
    if (nvml->utilisation(gauge->card, &percents) == 0) mean_add(&gauge->utilisation, percents.gpu / 100.0);
    if (nvml->power(gauge->card, &milliwatts) == 0) mean_add(&gauge->watts, milliwatts / 1000.0);
    if (nvml->memory(gauge->card, &memory) == 0)
        gauge->usage.peak_bytes = fmax(gauge->usage.peak_bytes, (double)memory.used);
}

// Sleeps for a period, or until the meter is finished; returns whether it is.
static bool meter_sleep(UsageMeter *meter) {
    struct timespec until;
    if (clock_gettime(CLOCK_MONOTONIC, &until) != 0) return true;
    until.tv_sec += (until.tv_nsec + PERIOD_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + PERIOD_NS) % SECOND_NS;
    pthread_mutex_lock(&meter->lock);
    while (!meter->finished && pthread_cond_timedwait(&meter->wake, &meter->lock, &until) == 0) continue;
    bool finished = meter->finished;
    pthread_mutex_unlock(&meter->lock);
    return finished;
}

// A reading describes the moments before it, so each follows a sleep.
static void *meter_sample(void *argument) {
    UsageMeter *meter = argument;
    for (bool finished = false; !finished;) {
        finished = meter_sleep(meter);
        for (int i = 0; i < meter->count; i++) gauge_read(&meter->gauges[i], &meter->nvml);
    }
    return NULL;
}

static void meter_add(UsageMeter *meter, const Device *device) {
    Identity identity;
    Gauge gauge = {.usage.peak_bytes = NAN};
    if (!cuda_identify(device, &identity)) return;
    if (meter->nvml.find_by_uuid(identity.uuid, &gauge.card) != 0 &&
        meter->nvml.find_by_bus_id(identity.bus_id, &gauge.card) != 0)
        return;
    memcpy(gauge.usage.label, device->label, sizeof gauge.usage.label);
    meter->gauges[meter->count++] = gauge;
}

static bool meter_start_thread(UsageMeter *meter) {
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0) return false;
    bool ready = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
                 pthread_cond_init(&meter->wake, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    if (!ready) return false;
    if (pthread_create(&meter->thread, NULL, meter_sample, meter) == 0) return true;
    pthread_cond_destroy(&meter->wake);
    return false;
}

UsageMeter *usage_start(const Fleet *fleet) {
    Nvml nvml;
    if (fleet->device_count == 0 || fleet->plans[0].device.backend->is_host || !nvml_open(&nvml)) return NULL;
    UsageMeter *meter = malloc(sizeof *meter);
    if (meter) {
        *meter = (UsageMeter){.nvml = nvml, .lock = PTHREAD_MUTEX_INITIALIZER};
        for (int i = 0; i < fleet->device_count; i++) meter_add(meter, &fleet->plans[i].device);
        if (meter->count > 0 && meter_start_thread(meter)) return meter;
    }
    free(meter);
    nvml.shutdown();
    return NULL;
}

Usage usage_finish(UsageMeter *meter) {
    Usage usage = {0};
    if (!meter) return usage;
    pthread_mutex_lock(&meter->lock);
    meter->finished = true;
    pthread_cond_signal(&meter->wake);
    pthread_mutex_unlock(&meter->lock);
    pthread_join(meter->thread, NULL);

    for (; usage.count < meter->count; usage.count++) {
        Gauge *gauge = &meter->gauges[usage.count];
        gauge->usage.utilisation = mean_value(gauge->utilisation);
        gauge->usage.watts = mean_value(gauge->watts);
        usage.gpus[usage.count] = gauge->usage;
    }
    meter->nvml.shutdown();
    pthread_cond_destroy(&meter->wake);
    free(meter);
    return usage;
}

void usage_add_summary(Text *text, const Usage *usage) {
    for (const GpuUsage *gpu = usage->gpus; gpu < usage->gpus + usage->count; gpu++) {
        text_printf(text, "%s: ", gpu->label);
        if (isnan(gpu->utilisation))
            text_add(text, "utilisation not reported");
        else
            text_printf(text, "%.0f%% busy", 100 * gpu->utilisation);
        if (!isnan(gpu->watts)) text_printf(text, ", %.0f W", gpu->watts);
        if (!isnan(gpu->peak_bytes))
            text_printf(text, ", %s in use at most", label_bytes(gpu->peak_bytes).text);
        text_add(text, "\n");
    }
}

static void add_figure(Text *text, const char *key, double value) {
    text_printf(text, ", \"%s\": ", key);
    if (isnan(value))
        text_add(text, "null");
    else
        text_add_number(text, value);
}

void usage_add_json(Text *text, const Usage *usage) {
    text_add(text, "[");
    for (const GpuUsage *gpu = usage->gpus; gpu < usage->gpus + usage->count; gpu++) {
        text_add(text, gpu == usage->gpus ? "{\"device\": " : ", {\"device\": ");
        text_add_quoted(text, gpu->label);
        add_figure(text, "utilisation", round(1000 * gpu->utilisation) / 1000);
        add_figure(text, "watts", round(10 * gpu->watts) / 10);
        add_figure(text, "peak_bytes", gpu->peak_bytes);
        text_add(text, "}");
    }
    text_add(text, "]");
}
