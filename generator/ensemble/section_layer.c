// The absorbing layer of open sides.
//
// The key has no ordinary default. Datasets from before the long layer lack it, so its absence from a
// dataset's own config, and from a fingerprint, means "short". In a user's config gen supplies "long" where
// the run needs it. Shards of the two layers then have different fingerprints, and can never be mixed.
#include "generator/ensemble/sections.h"
#include "kernels/core/layer.h"

#include <math.h>

static MediumBounds bounds_of(const Problem *problem) {
    return problem->equation->wave_medium(problem, &problem->bounds);
}

const char *unless_open(Reader *reader, const cJSON *parent) {
    (void)parent;
    return problem_has_side(&reader->ensemble->problem, SIDE_OPEN) ? NULL : "no side is open";
}

bool ensemble_outlasts_layer(const Ensemble *ensemble) {
    Problem fine = problem_refined(&ensemble->problem);
    return problem_has_side(&fine, SIDE_OPEN) && fine.layer == LAYER_SHORT &&
           !layer_short_suffices(&fine, bounds_of(&fine), 1);
}

int long_layer_cells(const Problem *problem) {
    Problem fine = problem_refined(problem);
    return layer_extra_cells(&fine, bounds_of(&fine));
}

bool settle_layer(Reader *reader, cJSON *root) {
    Ensemble *ensemble = reader->ensemble;
    Problem *problem = &ensemble->problem;
    cJSON *node = cJSON_GetObjectItem(root, LAYER_KEY);
    if (!node && !reader->source->skip_inputs && ensemble_outlasts_layer(ensemble)) {
        problem->layer = LAYER_LONG;
        if (!reader_supply(reader, root, LAYER_KEY, "\"long\"")) return false;
    }
    if (problem->layer == LAYER_LONG)
        problem->extra_layer_cells = long_layer_cells(problem);
    else if (node)
        json_mark(node, MARK_DEFAULT);
    if (node && ensemble_outlasts_layer(ensemble))
        reader_warn(reader, node,
                    "in this run the short layer may send back over 0.1%% of a wave, and may let trapped "
                    "waves grow; for new data, leave this key out");
    return true;
}
