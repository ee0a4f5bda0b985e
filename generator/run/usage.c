#include "generator/run/usage.h"

#include "generator/base/waiting.h"
#include "kernels/cuda/identity.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SECONDS_BETWEEN_READINGS 0.1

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
    void *handle;
    int64_t utilisation_readings, power_readings;
} Card;

struct UsageMeter {
    Nvml nvml;
    Card cards[MAX_DEVICES];
    Usage usage; // of each card, so far
    Ticker *ticker;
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

static void add_to_mean(double *mean, int64_t *readings, double value) {
    *mean = ++*readings == 1 ? value : *mean + (value - *mean) / (double)*readings;
}

static void meter_read(void *context) {
    UsageMeter *meter = context;
    for (int i = 0; i < meter->usage.count; i++) {
        Card *card = &meter->cards[i];
        GpuUsage *gpu = &meter->usage.gpus[i];
        NvmlPercents percents;
        unsigned milliwatts;
        NvmlMemory memory;
        if (meter->nvml.utilisation(card->handle, &percents) == 0)
            add_to_mean(&gpu->utilisation, &card->utilisation_readings, percents.gpu / 100.0);
        if (meter->nvml.power(card->handle, &milliwatts) == 0)
            add_to_mean(&gpu->watts, &card->power_readings, milliwatts / 1000.0);
        if (meter->nvml.memory(card->handle, &memory) == 0)
            gpu->peak_bytes = fmax(gpu->peak_bytes, (double)memory.used);
    }
}

static void meter_add(UsageMeter *meter, const Device *device) {
    Identity identity;
    void **handle = &meter->cards[meter->usage.count].handle;
    if (!cuda_identify(device, &identity) || (meter->nvml.find_by_uuid(identity.uuid, handle) != 0 &&
                                              meter->nvml.find_by_bus_id(identity.bus_id, handle) != 0))
        return;
    GpuUsage *gpu = &meter->usage.gpus[meter->usage.count++];
    *gpu = (GpuUsage){.utilisation = NAN, .watts = NAN, .peak_bytes = NAN};
    memcpy(gpu->label, device->label, sizeof gpu->label);
}

UsageMeter *usage_start(const Hardware *hardware) {
    Nvml nvml;
    if (hardware->device_count == 0 || hardware->setups[0].device.backend->is_host || !nvml_open(&nvml))
        return NULL;
    UsageMeter *meter = malloc(sizeof *meter);
    if (meter) {
        *meter = (UsageMeter){.nvml = nvml};
        for (int i = 0; i < hardware->device_count; i++) meter_add(meter, &hardware->setups[i].device);
        if (meter->usage.count) meter->ticker = ticker_start(SECONDS_BETWEEN_READINGS, meter_read, meter);
        if (meter->ticker) return meter;
    }
    free(meter);
    nvml.shutdown();
    return NULL;
}

Usage usage_finish(UsageMeter *meter) {
    if (!meter) return (Usage){0};
    ticker_stop(meter->ticker);
    meter_read(meter); // a reading describes the moments before it, so this one covers the end of the run
    Usage usage = meter->usage;
    meter->nvml.shutdown();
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

void usage_write_json(JsonWriter *json, const char *key, const Usage *usage) {
    json_begin_list(json, key, JSON_INLINE);
    for (const GpuUsage *gpu = usage->gpus; gpu < usage->gpus + usage->count; gpu++) {
        json_begin_object(json, NULL, JSON_INLINE);
        json_write_string(json, "device", gpu->label);
        json_write_number(json, "utilisation", round(1000 * gpu->utilisation) / 1000);
        json_write_number(json, "watts", round(10 * gpu->watts) / 10);
        json_write_number(json, "peak_bytes", gpu->peak_bytes);
        json_end(json);
    }
    json_end(json);
}
