#include "generator/run/usage.h"

#include "generator/base/ticker.h"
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
    double sum;
    int64_t count;
} Mean;

typedef struct {
    void *handle;
    GpuUsage usage;
    Mean utilisation, watts;
} Card;

struct UsageMeter {
    Nvml nvml;
    Card cards[MAX_DEVICES];
    int count;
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

static void mean_add(Mean *mean, double value) {
    mean->sum += value;
    mean->count++;
}

static double mean_value(Mean mean) {
    return mean.count ? mean.sum / (double)mean.count : NAN;
}

static void card_read(Card *card, const Nvml *nvml) {
    NvmlPercents percents;
    unsigned milliwatts;
    NvmlMemory memory;
    if (nvml->utilisation(card->handle, &percents) == 0) mean_add(&card->utilisation, percents.gpu / 100.0);
    if (nvml->power(card->handle, &milliwatts) == 0) mean_add(&card->watts, milliwatts / 1000.0);
    if (nvml->memory(card->handle, &memory) == 0)
        card->usage.peak_bytes = fmax(card->usage.peak_bytes, (double)memory.used);
}

static void meter_read(void *context) {
    UsageMeter *meter = context;
    for (int i = 0; i < meter->count; i++) card_read(&meter->cards[i], &meter->nvml);
}

static void meter_add(UsageMeter *meter, const Device *device) {
    Identity identity;
    Card card = {.usage.peak_bytes = NAN};
    if (!cuda_identify(device, &identity)) return;
    if (meter->nvml.find_by_uuid(identity.uuid, &card.handle) != 0 &&
        meter->nvml.find_by_bus_id(identity.bus_id, &card.handle) != 0)
        return;
    memcpy(card.usage.label, device->label, sizeof card.usage.label);
    meter->cards[meter->count++] = card;
}

UsageMeter *usage_start(const Hardware *hardware) {
    Nvml nvml;
    if (hardware->device_count == 0 || hardware->setups[0].device.backend->is_host || !nvml_open(&nvml))
        return NULL;
    UsageMeter *meter = malloc(sizeof *meter);
    if (meter) {
        *meter = (UsageMeter){.nvml = nvml};
        for (int i = 0; i < hardware->device_count; i++) meter_add(meter, &hardware->setups[i].device);
        if (meter->count > 0) meter->ticker = ticker_start(SECONDS_BETWEEN_READINGS, meter_read, meter);
        if (meter->ticker) return meter;
    }
    free(meter);
    nvml.shutdown();
    return NULL;
}

Usage usage_finish(UsageMeter *meter) {
    Usage usage = {0};
    if (!meter) return usage;
    ticker_stop(meter->ticker);
    meter_read(meter); // a reading describes the moments before it, so this one covers the end of the run

    for (; usage.count < meter->count; usage.count++) {
        Card *card = &meter->cards[usage.count];
        card->usage.utilisation = mean_value(card->utilisation);
        card->usage.watts = mean_value(card->watts);
        usage.gpus[usage.count] = card->usage;
    }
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
