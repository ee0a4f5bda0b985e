// How hard a run's GPUs work, sampled from NVML where the driver has it. The figures are those of the whole
// card, other processes included.
#ifndef WAVEGEN_USAGE_H
#define WAVEGEN_USAGE_H

#include "generator/base/json_writer.h"
#include "generator/run/hardware.h"

// A figure that the card does not give, such as the utilisation of a MIG slice, is NaN.
typedef struct {
    char label[16];     // the device's
    double utilisation; // mean share of the time in which a kernel ran, 0 to 1
    double watts;       // mean
    double peak_bytes;  // of memory in use
} GpuUsage;

typedef struct {
    GpuUsage gpus[MAX_DEVICES];
    int count;
} Usage;

typedef struct UsageMeter UsageMeter;

// Starts sampling on a thread of its own. NULL, which is no error, when there is nothing to measure with.
UsageMeter *usage_start(const Hardware *hardware);
// Stops and frees the meter. NULL gives a count of 0.
Usage usage_finish(UsageMeter *meter);

// A line for each GPU, each ending in a newline: "cuda:0: 97% busy, 612 W, 4.02 GB in use at most".
void usage_add_summary(Text *text, const Usage *usage);
// A list of {"device", "utilisation", "watts", "peak_bytes"}, with null for what is unknown.
void usage_write_json(JsonWriter *json, const char *key, const Usage *usage);

#endif
