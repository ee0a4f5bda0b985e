// Every source, medium and wavelet that a config can name: one line each.
#include "generator/ensemble/part.h"

#define SOURCES(X)                                                                                           \
    X(point_source)                                                                                          \
    X(front_source)                                                                                          \
    X(ring_source)                                                                                           \
    X(random_field_source)                                                                                   \
    X(file_source)                                                                                           \
    X(emitter_source)                                                                                        \
    X(array_source)

#define MEDIA(X)                                                                                             \
    X(layers_medium)                                                                                         \
    X(inclusions_medium)                                                                                     \
    X(maze_medium)                                                                                           \
    X(bumps_medium)                                                                                          \
    X(strata_medium)                                                                                         \
    X(corners_medium)                                                                                        \
    X(halves_medium)                                                                                         \
    X(choice_medium)                                                                                         \
    X(random_field_medium)                                                                                   \
    X(power_law_medium)                                                                                      \
    X(file_medium)                                                                                           \
    X(given_medium)

#define WAVELETS(X)                                                                                          \
    X(ricker_wavelet)                                                                                        \
    X(burst_wavelet)                                                                                         \
    X(file_wavelet)

#define DECLARE_PART(name) extern const PartType name;
#define ADDRESS(name) &(name),

SOURCES(DECLARE_PART)
MEDIA(DECLARE_PART)
WAVELETS(DECLARE_PART)

const PartType *const source_types[] = {SOURCES(ADDRESS) NULL};
const PartType *const medium_types[] = {MEDIA(ADDRESS) NULL};
const PartType *const wavelet_types[] = {WAVELETS(ADDRESS) NULL};
