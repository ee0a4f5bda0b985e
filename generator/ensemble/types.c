// Every source, medium and wavelet that a config can name.
#include "generator/ensemble/part.h"

extern const PartType point_source, front_source, ring_source, random_field_source, file_source,
    emitter_source, array_source;
const PartType *const source_types[] = {&point_source,        &front_source,   &ring_source,
                                        &random_field_source, &file_source,    &emitter_source,
                                        &array_source,        &mixture_source, NULL};

extern const PartType layers_medium, inclusions_medium, maze_medium, bumps_medium, strata_medium,
    corners_medium, choice_medium, random_field_medium, power_law_medium;
const PartType *const medium_types[] = {&layers_medium,
                                        &inclusions_medium,
                                        &maze_medium,
                                        &bumps_medium,
                                        &strata_medium,
                                        &corners_medium,
                                        &halves_medium,
                                        &choice_medium,
                                        &random_field_medium,
                                        &power_law_medium,
                                        &file_medium,
                                        &given_medium,
                                        NULL};
const PartType *const obstacle_types[] = {&maze_medium, &inclusions_medium, &file_medium, &given_medium,
                                          NULL};

extern const PartType ricker_wavelet, burst_wavelet, file_wavelet;
const PartType *const wavelet_types[] = {&ricker_wavelet, &burst_wavelet, &file_wavelet, NULL};
