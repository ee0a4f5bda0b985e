// How fast the error is expected to fall as the mesh is refined, for each kind of problem.
#include "generator/plan/candidates.h"
#include "kernels/steps/mesh.h"
#include "kernels/steps/wave.h"

#define SLOW_SOLID 8 // beyond this ratio of speeds, a medium's slow parts count as solids

// Mirrored in a side or continued beyond it, even a smooth medium has a kink, whose error is of second order.
// A solid's free side, or a moving start in a medium that attenuates, converges about as slowly.
static bool has_kinks(const Problem *problem) {
    if (problem->starts_moving && problem_loss_map(problem)) return true;
    if (problem_is_vector(problem) && problem_has_side(problem, SIDE_FREE)) return true;
    bool varies = problem->variation[FIRST_MATERIAL] == VARIES_BY_CELL || problem_has_links(problem);
    for (int a = 0; varies && a < problem->dims; a++)
        if (!problem_is_periodic(problem, a)) return true;
    return false;
}

Convergence convergence_of(const Problem *problem) {
    // A fluid slips along a solid, which makes each corner between them singular.
    bool has_fluid =
        problem_is_vector(problem) && problem->bounds.maps[problem->equation->shear_speed].low == 0;
    if (problem_has_sharp_density(problem))
        return (Convergence){mesh_follows_jumps(problem) ? 2 : has_fluid ? 1 : 1.4, 2, 1.5, 1.5};
    // The error at a jump in speed depends on where it cuts the cells, so two meshes share little of it.
    if (problem_has_interfaces(problem))
        return (Convergence){problem_has_links(problem) ? 3 : 4.5, 4, 1.6, 1.33};
    if (has_kinks(problem)) return (Convergence){2, problem->has_emitters ? 4 : 9, 1.6, 1.33};
    return problem->has_emitters ? (Convergence){4, 4, 1.6, 1.33} : (Convergence){4, 9, 1.43, 1.29};
}

const char *convergence_obstacle(const Problem *problem, Waves waves, double layer_error) {
    if (waves.tails > problem->tolerance && !problem_has_sharp_density(problem))
        return "the start is as rough as its cells, or does not fade to zero towards an open side";
    if (layer_error > problem->tolerance) return "the absorbing layer sends too much back";
    if (problem->obstacles)
        return "waves meet the corners of obstacles, where the error falls only slowly with the spacing";
    if (mesh_follows_jumps(problem) &&
        problem_contrast(problem, &problem->bounds, FIRST_MATERIAL) > SLOW_SOLID)
        return "waves are far shorter in the slowest medium than in the fastest; if that stands for a solid, "
               "make it one of medium.obstacles";
    if (problem_is_vector(problem) && problem_has_interfaces(problem))
        return "waves meet interfaces, where the error falls only slowly with the spacing, above all beside "
               "a fluid";
    if (problem_has_sharp_density(problem))
        return "waves meet jumps in density, where the error falls only slowly with the spacing";
    if (problem_has_interfaces(problem))
        return "waves meet jumps in speed, beyond which they can be very short";
    if (problem->frequency_count) return "values lie close to a shot, or waves resonate for long";
    if (problem->has_emitters)
        return "values lie close to an emitter, or its wavelet starts or ends abruptly";
    return "the start or the medium has waves as short as its cells";
}
