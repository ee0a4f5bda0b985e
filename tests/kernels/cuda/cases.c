#include "tests/kernels/cuda/cases.h"

#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/equations/advection/advection.h"
#include "kernels/equations/heat/heat.h"
// clang-format off
#define WALLS {SIDE_WALL, SIDE_WALL}
#define FREE {SIDE_FREE, SIDE_FREE}
#define OPEN {SIDE_OPEN, SIDE_OPEN}
#define FIXED {SIDE_FIXED, SIDE_FIXED}
#define PERIODIC {SIDE_PERIODIC, SIDE_PERIODIC}
#define SPEED .speed = VARIES_BY_CELL
#define MEDIUM .speed = VARIES_BY_CELL, .density = VARIES_BY_CELL
#define CHEBYSHEV .scheme = SCHEME_CHEBYSHEV
#define AVERAGED MEDIUM, .sampling = SAMPLING_AVERAGE
#define SURVEY .has_emitters = true, .receivers = 37
#define LONG_LAYER(extra) .layer = LAYER_LONG, .extra_layer_cells = (extra)
#define HEAT .equation = (&heat_equation)
#define ADVECTION .equation = (&advection_equation)

// A tiled launch takes 8 or 12 steps and keeps 104 or 112 columns; a resident lane has 4, 8 or 16 columns.
// A staged tile has 128 columns and 64 to 128 rows, ghosts included; a marching one 16 x 64 cells.
const Case cases[] = {
    {"the default grid",           "resident tiled staged", {501, 501}, 3},
    {"the largest cluster",        "resident tiled staged", {512, 512}, 2, SPEED},
    {"one block",                  "resident tiled staged", {128, 128}, 26, .samples = 2, .frames = 3, .speed = VARIES_BY_SAMPLE},
    {"one block, speed",           "resident tiled staged", {128, 128}, 12, SPEED},
    {"one block, medium",          "resident tiled staged", {128, 128}, 9, MEDIUM},
    {"one step",                   "resident tiled staged", {130, 129}, 1},
    {"four blocks",                "resident tiled staged", {256, 256}, 5},
    {"four blocks, medium, walls", "resident tiled staged", {256, 256}, 4, MEDIUM, .sides = {WALLS, WALLS}},
    {"short strips, speed",        "resident tiled staged", {145, 209}, 13, .samples = 2, SPEED},
    {"free sides",                 "resident tiled staged", {128, 256}, 17, .sides = {FREE, {SIDE_WALL, SIDE_FREE}}},
    {"wide lanes, medium",         "resident tiled staged", {131, 337}, 8, .samples = 2, MEDIUM},
    {"wide lanes, speed",          "resident tiled staged", {128, 483}, 4, SPEED},
    {"two blocks",                 "resident staged",       {120, 250}, 7, .samples = 2},
    {"two warps",                  "resident staged",       {31, 13}, 40, .samples = 3, MEDIUM},
    {"the most coefficients",      "resident tiled staged", {509, 300}, 2, MEDIUM},
    {"too tall for a cluster",     "tiled staged",          {520, 300}, 2, MEDIUM},
    {"too wide for a cluster",     "tiled staged",          {128, 521}, 14},
    {"heat",                       "tiled",                 {129, 211}, 26, .samples = 2, .frames = 3, HEAT},
    {"heat, fixed edges",          "tiled",                 {147, 128}, 13, HEAT, .sides = {FIXED, PERIODIC}},
    {"heat, walls",                "tiled",                 {128, 135}, 17, HEAT, .sides = {WALLS, FIXED}},
    {"3D",                         "fused marching",        {33, 9, 35}, 6, .samples = 2, .frames = 3},
    {"3D, speed",                  "fused marching",        {8, 17, 8}, 5, .samples = 2, SPEED},
    {"3D, medium, sides",          "fused marching",        {64, 8, 32}, 5, MEDIUM, .sides = {FREE, WALLS, FREE}},
    {"the smallest grid",          "staged",                {8, 8}, 70, .samples = 5},
    {"open sides",                 "staged",                {21, 37}, 30, MEDIUM, .sides = {OPEN, {SIDE_WALL, SIDE_OPEN}}},
    {"the long layer",             "staged",                {13, 21}, 12, .order = 4, MEDIUM, .layer = LAYER_LONG, .extra_layer_cells = 8, .sides = {{SIDE_FREE, SIDE_OPEN}, {SIDE_OPEN, SIDE_FREE}}},
    {"3D, the long layer",         "marching",              {8, 9, 10}, 4, SPEED, .layer = LAYER_LONG, .sides = {WALLS, {SIDE_OPEN, SIDE_FREE}, {SIDE_WALL, SIDE_OPEN}}},
    {"order 8, float64",           "",                      {19, 67}, 6, .order = 8, .precision = FLOAT64, .dtype = FLOAT64, MEDIUM, .sides = {WALLS, FREE}},
    {"order 6, stored as float32", "",                      {33, 18}, 6, .order = 6, .precision = FLOAT64},
    {"3D, order 4",                "marching",              {9, 10, 33}, 4, .order = 4, SPEED, .sides = {WALLS}},
    {"3D heat",                    "",                      {9, 8, 41}, 5, HEAT, .sides = {WALLS, PERIODIC, FIXED}},
    {"advection",                  "",                      {11, 9, 34}, 6, .samples = 2, .frames = 3, ADVECTION},
    {"resampled float16",          "resident staged",       {45, 70}, 6, .dtype = FLOAT16, .stored_shape = {16, 33}},
    {"chebyshev, segments",        "staged",                {8, 9}, 171, .frames = 172, CHEBYSHEV, SPEED},
    {"chebyshev, open, refined",   "staged",                {9, 17}, 2, .samples = 2, .order = 8, .refine = 2, CHEBYSHEV, AVERAGED, .sides = {{SIDE_FREE, SIDE_WALL}, {SIDE_OPEN, SIDE_FREE}}},
    {"chebyshev, smooth",          "staged",                {9, 37}, 2, .order = 6, CHEBYSHEV, MEDIUM, .is_smooth = true, .sides = {{SIDE_WALL, SIDE_FREE}, {SIDE_OPEN, SIDE_FREE}}},
    {"3D, chebyshev, float64",     "",                      {8, 9, 8}, 4, .frames = 5, .order = 4, .precision = FLOAT64, .dtype = FLOAT64, CHEBYSHEV, AVERAGED, .sides = {WALLS}},
    {"refined, averaged",          "resident tiled staged", {64, 66}, 2, .refine = 2, AVERAGED, .sides = {WALLS}},
    {"3D heat, refined",           "",                      {8, 9, 17}, 1, .refine = 2, HEAT, .sides = {WALLS, PERIODIC, FIXED}},
    {"walls",                      "resident tiled staged", {128, 209}, 14, .samples = 2, .speed = VARIES_BY_SAMPLE, .sides = {WALLS, WALLS}},
    {"walls one way, speed",       "resident tiled staged", {145, 130}, 13, SPEED, .sides = {PERIODIC, WALLS}},
    {"heat, only walls",           "tiled",                 {131, 128}, 13, HEAT, .sides = {WALLS, WALLS}},
    {"a shot in one block",        "staged",                {70, 70}, 6, .order = 4, SPEED, .sides = {OPEN, OPEN}, .shots = 2, .receivers = 9},
    {"two launches, few records",  "staged",                {8, 9}, 264, .order = 4, SURVEY, .every = 6, .sides = {FREE, PERIODIC}},
    {"order 8, periodic, survey",  "staged",                {8, 11}, 6, .samples = 2, .order = 8, MEDIUM, SURVEY},
    {"folded sides, survey",       "staged",                {131, 127}, 8, SURVEY, .every = 2, .sides = {FREE, WALLS}},
    {"open tiles",                 "staged",                {90, 100}, 30, SPEED, .sides = {OPEN, OPEN}},
    {"open blocks, order 8, survey","staged",                {70, 81}, 5, .order = 8, SPEED, SURVEY, LONG_LAYER(0), .sides = {OPEN, OPEN}},
    {"order 6, tiles that wrap",   "staged",                {107, 121}, 7, .order = 6, SPEED, SURVEY},
    {"order 6, medium, free tiles","staged",                {61, 131}, 5, .order = 6, MEDIUM, SURVEY, .sides = {FREE, {SIDE_WALL, SIDE_FREE}}},
    {"the thickest layer",         "staged",                {9, 10}, 4, .samples = 2, .order = 4, MEDIUM, SURVEY, LONG_LAYER(72), .sides = {OPEN, {SIDE_OPEN, SIDE_WALL}}},
    {"one sum, tiles",             "staged",                {9, 131}, 9, .order = 4, CHEBYSHEV, SPEED, SURVEY, .stores_only_pressure = true, .sides = {{SIDE_OPEN, SIDE_FREE}, FREE}},
    {"one sum, two launches",      "staged",                {8, 9}, 300, CHEBYSHEV, .stores_only_pressure = true, .sides = {FREE, WALLS}},
    {"chebyshev, open segments",   "staged",                {8, 9}, 171, .frames = 172, CHEBYSHEV, SURVEY, LONG_LAYER(0), .stores_only_pressure = true, .sides = {{SIDE_WALL, SIDE_OPEN}, {SIDE_OPEN, SIDE_WALL}}},
    {"many sums, open blocks",     "staged",                {40, 101}, 8, .frames = 5, .order = 4, CHEBYSHEV, MEDIUM, .sides = {{SIDE_WALL, SIDE_OPEN}, {SIDE_FREE, SIDE_OPEN}}},
    {"chebyshev, shots",           "staged",                {12, 9}, 10, .samples = 2, .order = 4, CHEBYSHEV, SPEED, .shots = 3, .receivers = 5, .sides = {{SIDE_FREE, SIDE_OPEN}, WALLS}},
    {"float64, shots",             "",                      {12, 35}, 8, .samples = 2, .order = 4, .precision = FLOAT64, .dtype = FLOAT64, SPEED, .shots = 2, .receivers = 37, .sides = {{SIDE_FREE, SIDE_OPEN}}},
    {"3D blocks, order 8, open",   "marching",              {9, 8, 10}, 3, .order = 8, MEDIUM, LONG_LAYER(0), .sides = {{SIDE_OPEN, SIDE_FREE}, {SIDE_WALL, SIDE_OPEN}, {SIDE_OPEN, SIDE_WALL}}},
    {"3D, order 6, survey",        "marching",              {19, 17, 33}, 4, .samples = 2, .order = 6, SURVEY, .speed = VARIES_BY_SAMPLE, .sides = {PERIODIC, FREE, PERIODIC}},
    {"3D, chebyshev, shots",       "marching",              {8, 8, 9}, 3, .order = 4, CHEBYSHEV, MEDIUM, .shots = 2, .receivers = 5, .sides = {{SIDE_FREE, SIDE_OPEN}, WALLS}},
    {"3D, folded sides, two tiles","fused marching",        {8, 8, 64}, 3, MEDIUM, .sides = {FREE, WALLS, FREE}},
    {"3D, tiles of spare faces",   "marching",              {16, 16, 64}, 2, .order = 4, MEDIUM, .sides = {FREE, {SIDE_WALL, SIDE_FREE}, FREE}},
    {"3D, order 8, tiles that wrap","marching",             {8, 17, 66}, 2, .order = 8, SPEED},
    {"3D, ghosts past the tile",   "marching",              {8, 15, 63}, 2, .order = 8, .sides = {WALLS, WALLS, {SIDE_FREE, SIDE_WALL}}},
    {"3D, padding past the ghosts","marching",              {8, 16, 37}, 2, .order = 8, .stores_only_pressure = true, .sides = {WALLS, WALLS, {SIDE_WALL, SIDE_OPEN}}},
    {"3D, a strip in two tiles",   "marching",              {8, 8, 19}, 2, .order = 6, MEDIUM, .sides = {PERIODIC, WALLS, OPEN}},
    {"3D, the short layer",        "marching",              {9, 9, 9}, 2, MEDIUM, .sides = {{SIDE_WALL, SIDE_OPEN}, {SIDE_FREE, SIDE_OPEN}, {SIDE_OPEN, SIDE_FREE}}},
    {"emitters all over a block",  "staged",                {50, 21}, 3, .samples = 2, .order = 4, SPEED, SURVEY, .more_emitters = 70},
    {"emitters in every block",    "staged",                {75, 131}, 3, .order = 4, MEDIUM, SURVEY, .more_emitters = 150, .sides = {{SIDE_FREE, SIDE_WALL}, PERIODIC}},
    {"many clusters",              "resident tiled staged", {501, 501}, 350, .samples = 24, .lengthy = true},
    {"many launches",              "resident tiled staged", {256, 256}, 9001, .samples = 2, MEDIUM, .lengthy = true},
    {"more samples than 65,535",   "resident staged",       {32, 16}, 3, .samples = 66000, .lengthy = true},
    {"many tiles",                 "tiled staged",          {2001, 1999}, 50, SPEED, .lengthy = true},
    {"many segments",              "staged",                {90, 100}, 1200, .samples = 3, .frames = 101, .order = 8, .refine = 2, CHEBYSHEV, AVERAGED, .sides = {OPEN, WALLS}, .lengthy = true},
    {"many 3D blocks",             "fused marching",        {201, 190, 257}, 10, MEDIUM, .lengthy = true},
    {"many shots",                 "staged",                {70, 70}, 300, .samples = 30, .order = 4, SPEED, .sides = {OPEN, OPEN}, .shots = 5, .receivers = 70, .lengthy = true},
    {"many open tiles",            "staged",                {256, 256}, 350, .samples = 8, SPEED, SURVEY, LONG_LAYER(16), .sides = {OPEN, OPEN}, .lengthy = true},
    {"many tiles of order 8",      "staged",                {256, 256}, 200, .samples = 8, .order = 8, CHEBYSHEV, MEDIUM, .stores_only_pressure = true, .sides = {OPEN, OPEN}, .lengthy = true},
    {"long marches",               "marching",              {150, 100, 120}, 20, .samples = 2, .order = 8, SPEED, SURVEY, .sides = {OPEN, OPEN, OPEN}, .lengthy = true},
};
// clang-format on

const int case_count = sizeof cases / sizeof cases[0];

Problem case_problem(const Case *self) {
    bool waves = !self->equation;
    Problem problem = {
        .equation = waves ? &acoustic_equation : self->equation,
        .dims = self->shape[2] ? 3 : 2,
        .spacing = 0.01,
        .dt = 0.004,
        .steps = self->steps,
        .frames = self->frames ? self->frames : 2,
        .order = self->order ? self->order : 2,
        .scheme = self->scheme,
        .refine = self->refine,
        .sampling = self->sampling,
        .precision = self->precision,
        .layer = self->layer,
        .extra_layer_cells = self->extra_layer_cells,
        .variation[MAP_SPEED] = self->speed,
        .variation[MAP_DENSITY] = self->density,
        .is_smooth = {[MAP_SPEED] = self->is_smooth, [MAP_DENSITY] = self->is_smooth},
        .starts_moving = waves && !self->shots,
        .has_emitters = self->has_emitters || self->shots,
        .shots = self->shots,
        .receivers = self->receivers,
        .every = self->every ? self->every : 1,
        .stores[1] = waves && !self->shots && !self->stores_only_pressure,
        .dtype = self->dtype,
        .mantissa_bits = number_type_mantissa_bits(self->dtype),
    };
    for (int a = 0; a < problem.dims; a++) {
        problem.shape[a] = self->shape[a];
        problem.stored_shape[a] = self->stored_shape[a] ? self->stored_shape[a] : self->shape[a];
        problem.sides[a][0] = self->sides[a][0];
        problem.sides[a][1] = self->sides[a][1];
    }
    return problem;
}
