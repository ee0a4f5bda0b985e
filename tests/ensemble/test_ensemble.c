// What an ensemble tells the planner: which materials are smooth, and its pilots.
#include "generator/ensemble/sample.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { SPEED = FIRST_MATERIAL, DENSITY, SIDE = 8, ENTRIES = 20 };

// `keys` are JSON members, with ' for ". A Solver's config needs no samples and no families.
static Ensemble *load(const char *keys, bool skip_inputs) {
    Text text = {0};
    text_printf(&text, "{'grid': {'shape': [%d, %d]}, 'time': {'steps': 1}, %s}", SIDE, SIDE, keys);
    assert_false(text.failed);
    for (char *quote = strchr(text.bytes, '\''); quote; quote = strchr(quote, '\'')) *quote = '"';
    ConfigSource source = {.path = "test",
                           .text = text.bytes,
                           .length = text.length,
                           .takes_arrays = true,
                           .skip_inputs = skip_inputs};
    Error error;
    Ensemble *ensemble = ensemble_load(&source, &error);
    text_free(&text);
    if (!ensemble) fail_msg("%s", error.message);
    return ensemble;
}

#define BUMPS "{'type': 'bumps', 'range': [1, 2]}"
#define LAYERS "{'type': 'layers', 'range': [1, 2]}"
#define CORNERS "{'type': 'corners', 'range': [1, 2]}"
#define FILE_MEDIUM "{'type': 'file', 'path': 'm.npy', 'range': [1, 2]"

static void a_material_is_smooth_only_if_no_sample_can_jump(void **state) {
    (void)state;
    static const struct {
        const char *keys;
        bool speed, density;
    } cases[] = {
        {"'medium': {'speed': 2, 'density': {'uniform': [1, 2]}}", true, true},
        {"'medium': {'speed': " BUMPS ", 'density': " LAYERS "}", true, false},
        {"'medium': {'speed': " BUMPS ", 'density': " LAYERS ", 'sampling': 'average'}", false, false},
        {"'medium': {'speed': " LAYERS ", 'density': " BUMPS ", 'sampling': 'average'}", false, true},
        {"'medium': {'bulk_modulus': 2, 'density': " BUMPS "}", true, true},
        {"'medium': {'bulk_modulus': 2, 'density': " LAYERS "}", false, false},
        {"'medium': {'speed': " CORNERS "}, 'boundary': 'wall'", true, true},
        {"'medium': {'speed': " CORNERS "}, 'boundary': {'x': 'wall'}", false, true},
        {"'medium': {'speed': {'type': 'choice', 'media': [3, " BUMPS "]}}", true, true},
        {"'medium': {'speed': {'type': 'choice', 'media': [" LAYERS ", " BUMPS "]}}", false, true},
        {"'medium': {'speed': {'type': 'bumps', 'range': [1, 2], 'background': " LAYERS "}}", false, true},
        {"'medium': {'speed': {'type': 'given', 'range': [1, 2]}}", false, true},
        {"'medium': {'speed': {'type': 'given', 'range': [1, 2], 'smooth': true}}", true, true},
        {"'medium': {'speed': " FILE_MEDIUM "}}", false, true},
        {"'medium': {'speed': " FILE_MEDIUM ", 'smooth': true}}", true, true},
        {"'medium': {'speed': " FILE_MEDIUM ", 'smooth': true, 'crop': 'random'}}", false, true},
        {"'families': [{'type': 'point'}, {'type': 'point', 'medium': {'speed': " LAYERS "}}]", false, true},
        {"'medium': {'density': " LAYERS "}, 'families': [{'type': 'point', 'medium': {'speed': 2}}]", true,
         false},
        {"'medium': {'density': " LAYERS "}, 'families': [{'type': 'point', 'medium': {'density': 2}}]", true,
         true},
        {"'medium': {'bulk_modulus': 2}, 'families': [{'type': 'point', 'medium': {'density': " LAYERS "}}]",
         false, false},
    };
    for (int c = 0; c < COUNT_OF(cases); c++) {
        Ensemble *ensemble = load(cases[c].keys, true);
        bool speed = ensemble->problem.is_smooth[SPEED], density = ensemble->problem.is_smooth[DENSITY];
        ensemble_free(ensemble);
        if (speed != cases[c].speed || density != cases[c].density) fail_msg("%s", cases[c].keys);
    }
}

#define FAMILIES "'families': [{'type': 'point', 'splits': ['train']}, {'type': 'front', 'weight': 1e-9}]"

static void pilots_depend_on_neither_seed_nor_counts(void **state) {
    (void)state;
    Ensemble *one = load("'samples': 1, " FAMILIES, false);
    Ensemble *other = load("'samples': {'train': 9, 'test': 9}, 'seed': 5, " FAMILIES, false);
    RecipeBook book = {0};
    Error error;
    assert_true(
        sample_draw_pilot(one, 1, 0, 0, &book, &error) && sample_draw_pilot(other, 1, 0, 0, &book, &error) &&
        sample_draw_pilot(one, 1, 1, 0, &book, &error) && sample_draw_pilot(one, 0, 0, 0, &book, &error) &&
        sample_draw(one, SPLIT_TRAIN, 0, &book, NULL, &error));
    const Shape *shapes = book.shapes;
    assert_true(shapes[0].kind == SHAPE_FRONT && shapes[3].kind == SHAPE_SHELL);
    assert_true(shapes[0].position[0] == shapes[1].position[0]);
    assert_true(shapes[0].position[0] != shapes[2].position[0] &&
                shapes[3].position[0] != shapes[4].position[0]);
    recipe_book_free(&book);
    ensemble_free(one);
    ensemble_free(other);
}

// Entry e holds e + 1 in every cell.
static void pilots_take_entries_from_all_over_a_file(void **state) {
    (void)state;
    Text path = {0}, keys = {0};
    text_printf(&path, "%s/pilots-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    int file = path.failed ? -1 : mkstemp(path.bytes);
    uint8_t values[ENTRIES][SIDE * SIDE];
    for (int e = 0; e < ENTRIES; e++) memset(values[e], e + 1, sizeof values[e]);
    assert_true(file >= 0 && write(file, values, sizeof values) == sizeof values && close(file) == 0);
    text_printf(&keys,
                "'families': [{'type': 'file', 'path': '%s', 'dtype': 'uint8', 'shape': [%d, %d, %d]}]",
                text_get(&path), ENTRIES, SIDE, SIDE);
    Ensemble *ensemble = load(text_get(&keys), false);
    RecipeBook book = {0};
    Error error;
    unsigned quarters = 0;
    for (int number = 0; number < 4; number++) {
        assert_true(sample_draw_pilot(ensemble, 0, number, 0, &book, &error));
        int entry = (int)book.numbers[recipe_latest(&book)->maps[MAP_INITIAL].cells] - 1;
        quarters |= 1U << entry * 4 / ENTRIES;
    }
    assert_true(quarters & 1 && quarters & 4 && quarters & 8);
    recipe_book_free(&book);
    ensemble_free(ensemble);
    assert_int_equal(unlink(text_get(&path)), 0);
    text_free(&path);
    text_free(&keys);
}

// The top-level speed is 1 by default, at which this wavelet would be refused.
static void shots_meet_the_speeds_of_their_families(void **state) {
    (void)state;
    Ensemble *ensemble =
        load("'families': [{'medium': {'speed': 200}}, {'medium': {'speed': 400}}], "
             "'receivers': {'positions': [[0.5, 0.5]]}, 'shots': {'positions': [[0.2, 0.2], [0.2, 0.4]], "
             "'angles': [10], 'wavelet': {'type': 'ricker', 'frequency': 200}}",
             false);
    assert_true(ensemble->shots.speed == 300);
    ensemble_free(ensemble);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_material_is_smooth_only_if_no_sample_can_jump),
        cmocka_unit_test(pilots_depend_on_neither_seed_nor_counts),
        cmocka_unit_test(pilots_take_entries_from_all_over_a_file),
        cmocka_unit_test(shots_meet_the_speeds_of_their_families),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
