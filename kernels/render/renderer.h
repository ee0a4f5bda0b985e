// Draws the recipes' maps onto a batch's arrays.
#ifndef WAVEGEN_RENDERER_H
#define WAVEGEN_RENDERER_H

#include "kernels/render/means.h"

typedef struct {
    SeriesArrays arrays;
    int terms;     // of the longest Fourier series, on each axis
    Pieces pieces; // with SAMPLING_AVERAGE
} Renderer;

// Takes the renderer's arrays from the arena, with the batch's materials, and its motion if a start can move.
void renderer_lay_out(Renderer *renderer, const Problem *problem, Batch *batch, Arena *arena);
void renderer_open(const Renderer *renderer, Queue *queue, const Problem *problem);
// Fills Batch.maps, and Batch.motion if a start can move.
void renderer_run(const Renderer *renderer, Simulation *simulation);

// On the host, for the book's latest recipe: whether a point lies in any material's inclusions or maze walls;
// and whether its cell is solid.
bool point_is_obstructed(RecipeBook *book, const Problem *problem, const double point[MAX_DIMS]);
bool point_is_solid(RecipeBook *book, const Problem *problem, const double point[MAX_DIMS]);
// On the host: the point values that a material's shapes paint on a row of the grid. `at` has the row's
// indices.
void paint_row_of_shapes(RecipeBook *book, const Grid *grid, MapNumber map, const int at[MAX_DIMS - 1],
                         real *values);

#endif
