// The wavefront stepper's work on tiles, compiled for each instruction set as VARIANT.
#include "kernels/cpu/tiles.h"

#include "kernels/cpu/crossings.h"
#include "kernels/cpu/diffusion.h"
#include "kernels/cpu/forms.h"
#include "kernels/cpu/ghosts.h"
#include "kernels/cpu/transfers.h"

static void save_tile(const Pass *pass, const Tile *tile) {
    feed_outlets(pass, tile, 0, pass->padded->owes_loss);
}

static void step_tile(const Pass *pass, const Tile *tile, int level) {
    const Padded *padded = pass->padded;
    int slot = padded->diffuses ? (padded->latest + level) % 2 : 0;
    fill_ghosts(padded, tile, slot);
    if (padded->diffuses) {
        diffuse_tile(padded, tile, slot);
        return;
    }
    step_waves(padded, tile, padded->owes_loss || level > 0);
    if (crosses(&pass->emitters, tile) || crosses(&pass->receivers, tile)) visit_points(pass, tile, level);
    feed_outlets(pass, tile, level, padded->is_long);
}

const TileKernels VARIANT = {LANES, load_tile, save_tile, step_tile, record_points};
