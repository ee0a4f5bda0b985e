#include "generator/dataset/size.h"

#include "kernels/output/output.h"

#include <string.h>

// Sizes in the file, roughly: HDF5's own structures, a sample's small records, and a source's JSON.
enum { SKELETON_BYTES = 26000, RECORD_BYTES = 130, SOURCE_BYTES = 140 };

static double mean_sources(const Ensemble *ensemble) {
    double sources = 0, weight = 0;
    for (const Family *family = ensemble->families; family < ensemble->families + ensemble->family_count;
         family++) {
        for (const Part *part = family->parts; part < family->parts + family->part_count; part++)
            sources += family->weight * (part->count.low + part->count.high) / 2;
        weight += family->weight;
    }
    return weight > 0 ? sources / weight : 0;
}

// Positions that are drawn are in the JSON too.
static double position_bytes(const Ensemble *ensemble) {
    enum { NUMBER_TEXT = 21 };
    const Positions *shots = &ensemble->shots, *receivers = &ensemble->receivers;
    return ensemble->problem.dims * ((double)shots->count * (8 + NUMBER_TEXT * shots->are_drawn) +
                                     (double)receivers->count * (8 + NUMBER_TEXT * receivers->are_drawn));
}

double size_of_shard(const Ensemble *ensemble, int64_t samples) {
    double sample = (double)output_sample_bytes(&ensemble->problem) + RECORD_BYTES +
                    position_bytes(ensemble) + (int64_t)(SOURCE_BYTES * mean_sources(ensemble));
    return SKELETON_BYTES + (double)strlen(ensemble->shard_config_json) + (double)samples * sample;
}

double size_of_dataset(const Ensemble *ensemble) {
    double bytes = 0, empty = size_of_shard(ensemble, 0), sample = size_of_shard(ensemble, 1) - empty;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        bytes += (double)ensemble_shards(ensemble, split) * empty + (double)ensemble->samples[split] * sample;
    return bytes;
}
