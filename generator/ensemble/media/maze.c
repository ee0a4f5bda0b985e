// Small mazes are few, and would recur in several splits. So a maze belongs to one split by its hash, unless
// it has under 8 rooms in all, or fills only one side of a `halves` medium.
#include "generator/base/hash.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/splits.h"

#include <stdlib.h>

enum { FEWEST_DIVIDED_ROOMS = 8, MAX_ROOMS = 128, MAX_ROOMS_3D = 32 };
enum { PATH, WALL };

typedef struct {
    Distribution rooms, values[2];
    int pixels;
} Maze;

// The most rooms along an axis that leave each tile at least a cell wide.
static int most_rooms(const Problem *problem) {
    return ((int)lround(shortest_side(problem) / problem_widest_cell(problem)) - 1) / 2;
}

static void derive_rooms(const Reader *reader, Text *fallback) {
    text_printf(fallback, "{'integers': [3, %g]}", fmin(most_rooms(reader->problem), 8));
}

static const Key keys[] = {
    {KEY(Maze, rooms), NULL,
     "How many rooms lie along each axis. By default 3 to 8, or as many as the grid holds.", 1, MAX_ROOMS,
     KEY_WHOLE, .derive = derive_rooms},
    {NAMED("path", Maze, values[PATH]), NULL, "The value on the paths. By default the lowest of the range.",
     MEDIUM_MIN, MEDIUM_MAX, KEY_BOUNDED},
    {NAMED("wall", Maze, values[WALL]), NULL, "The value in the walls. By default the highest of the range.",
     MEDIUM_MIN, MEDIUM_MAX, KEY_BOUNDED},
    {KEY(Maze, pixels), NULL,
     "Draw the maze on this many pixels along each axis. With the grid's size, walls end on cells' edges.", 3,
     1 << 24},
    {0},
};

static const char *const value_keys[] = {"path", "wall"};

static void check_maze(Reader *reader, cJSON *node, Part *part) {
    const Maze *maze = part->settings;
    const cJSON *rooms = json_get(node, "rooms");
    double most = maze->rooms.high;
    if (reader->problem->dims == 3 && most > MAX_ROOMS_3D)
        reader_fail(reader, rooms, "that is too many rooms for 3D; use at most %d", MAX_ROOMS_3D);
    if (maze->pixels && maze->pixels < 2 * most + 1)
        reader_fail(reader, json_get(node, "pixels"), "%g rooms need at least %g pixels", most, 2 * most + 1);
    if (most > most_rooms(reader->problem))
        reader_fail(reader, rooms,
                    "a path would be under a cell wide, and could close; use at most %d, or a finer grid",
                    most_rooms(reader->problem));
    for (int v = PATH; v <= WALL && part->own_range.high > 0; v++)
        if (maze->values[v].kind &&
            (maze->values[v].low < part->own_range.low || maze->values[v].high > part->own_range.high))
            reader_fail(reader, json_get(node, value_keys[v]),
                        "it lies outside the range [%g, %g]; widen that", part->own_range.low,
                        part->own_range.high);
}

typedef struct {
    double *tiles;
    int dims, side, strides[MAX_DIMS];
} Tiles;

// The steps from a room toward those beside it that are still walled up. Returns their number.
static int list_ways(const Tiles *maze, int room, int ways[2 * MAX_DIMS]) {
    int count = 0;
    for (int a = 0; a < maze->dims; a++)
        for (int sign = -1; sign <= 1; sign += 2) {
            int next = room / maze->strides[a] % maze->side + 2 * sign, step = sign * maze->strides[a];
            if (next > 0 && next < maze->side && maze->tiles[room + 2 * step] == WALL) ways[count++] = step;
        }
    return count;
}

static void carve(const Draw *draw, Random random, const Tiles *maze, int rooms) {
    int room = 0, total = 1;
    for (int a = 0; a < maze->dims; a++, total *= rooms)
        room += (2 * (int)(rooms * random_uniform(random, "first room", (uint32_t)a)) + 1) * maze->strides[a];
    int *trail = draw_checked(draw, malloc(sizeof *trail * (size_t)total)), length = 0;
    maze->tiles[trail[length++] = room] = PATH;
    for (uint32_t doors = 0; length > 0;) {
        int ways[2 * MAX_DIMS] = {0}, here = trail[length - 1], count = list_ways(maze, here, ways);
        if (!count) {
            length--;
            continue;
        }
        int step = ways[(int)(count * random_uniform(random, "door", doors++))];
        trail[length++] = here + 2 * step;
        maze->tiles[here + step] = maze->tiles[here + 2 * step] = PATH;
    }
    free(trail);
}

static void draw_maze(Draw *draw, const Part *part) {
    const Maze *settings = part->settings;
    int rooms = (int)random_from(draw_geometry(draw, 0), "rooms", 0, &settings->rooms);
    double values[2];
    draw_record(draw, "'rooms': %g", (double)rooms);
    for (int v = PATH; v <= WALL; v++) {
        const Distribution *given = &settings->values[v],
                           end =
                               distribution_constant(v == PATH ? part->own_range.low : part->own_range.high);
        values[v] = draw_value(draw, value_keys[v], given->kind ? given : &end);
    }
    draw_fill(draw, values[PATH]);
    Shape *walls = draw_shape(draw, SHAPE_TILES);
    Tiles maze = {draw_table(draw, walls, 2 * rooms + 1), draw->problem->dims, 2 * rooms + 1};
    walls->value = values[WALL];
    walls->is_obstacle = true;
    walls->pixels = settings->pixels;
    int count = 1, first_room = 0;
    for (int a = maze.dims - 1; a >= 0; a--, count *= maze.side) first_room += maze.strides[a] = count;
    bool is_divided = rooms * rooms * (maze.dims == 3 ? rooms : 1) >= FEWEST_DIVIDED_ROOMS && !draw->region;
    draw->uniqueness->is_reserved |= is_divided;
    for (Random random = draw_geometry(draw, 0);; random.item++) {
        for (int t = 0; t < count; t++) maze.tiles[t] = WALL;
        // The openings lead from the first and the last room to the two sides of the last axis.
        maze.tiles[first_room - 1] = maze.tiles[count - first_room] = PATH;
        carve(draw, random, &maze, rooms);
        uint64_t hash = hash_bytes(HASH_START, maze.tiles, sizeof(double) * (size_t)count);
        if (!is_divided || split_by_hash(hash, ALL_SPLITS) == random.split) return;
    }
}

const PartType maze_medium = {"maze",
                              "A random maze with one way between any two rooms, and two openings.",
                              keys,
                              sizeof(Maze),
                              draw_maze,
                              check_maze,
                              .has_obstacles = true,
                              .why_no_scale =
                                  "a maze takes the ends of its range, and draws nothing between"};
