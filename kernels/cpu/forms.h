// Cuts a tile into blocks, and gives each to the most specialised form of columns.h that serves it.
#ifndef WAVEGEN_FORMS_H
#define WAVEGEN_FORMS_H

#include "kernels/cpu/columns.h"

// A form's number. The first ones are 2D, by the sum of these bits.
enum { FACES_VARY = 1, LONG_LAYER = 2, ROW_STRIP = 4, COLUMN_STRIP = 8 };
enum {
    INNER_VOLUME = 16,                // plus FACES_VARY
    ANY_STEP = INNER_VOLUME + 2,      // plus the dimensions beyond 2; it leaves the rest to branches
    ONLY_KICK = ANY_STEP + 2,         // plus the axis; likewise
    ONLY_KICK_2D = ONLY_KICK + 3 - 1, // plus the axis
    FORMS = ONLY_KICK_2D + 3
};

INLINE Form form_numbered(int number, int radius, Form asked) {
    Form form = {number < INNER_VOLUME ? 2 : 3, radius, number & FACES_VARY, .kicks = {true, true, true},
                 .drifts = true};
    if (number < INNER_VOLUME) {
        form.in_strip[ROWS] = number & ROW_STRIP;
        form.in_strip[COLUMNS] = number & COLUMN_STRIP;
        form.is_long = number & LONG_LAYER;
    }
    form.rows_at_once = radius == 1 || number <= FACES_VARY ? 4 : 2;
    if (number < ANY_STEP) return form;
    asked.radius = radius;
    asked.dims = number == ANY_STEP || number > ONLY_KICK_2D ? 2 : 3;
    asked.in_strip[PLANES] &= asked.dims == 3;
    asked.drifts = number < ONLY_KICK;
    UNROLLED for (int a = 0; a < MAX_DIMS; a++) if (!asked.drifts) asked.kicks[a] =
        number == a + (asked.dims == 3 ? ONLY_KICK : ONLY_KICK_2D);
    return asked;
}

INLINE int number_of(Form form) {
    if (!form.drifts)
        return (form.dims == 3 ? ONLY_KICK : ONLY_KICK_2D) + form.kicks[ROWS] + 2 * form.kicks[COLUMNS];
    int strips = form.in_strip[ROWS] * ROW_STRIP + form.in_strip[COLUMNS] * COLUMN_STRIP;
    bool is_inner = !strips && !form.in_strip[PLANES];
    if (!form.kicks[PLANES] || !form.kicks[ROWS] || (form.dims == 3 && !is_inner))
        return ANY_STEP + form.dims - 2;
    return (form.dims == 3 ? INNER_VOLUME : strips + (form.is_long && strips) * LONG_LAYER) + form.faces_vary;
}

// Each form is a function of its own, which keeps its loop in registers and the compiler quick.
#define DEFINE_FORM(radius, number)                                                                          \
    APART void sweep_##radius##_##number(const Padded *padded, const Block *block) {                         \
        sweep_block(form_numbered(number, radius, block->form), padded, block);                              \
    }
#define LIST_FORM(radius, number) [(radius)-1][number] = sweep_##radius##_##number,
// clang-format off
#define EACH_NUMBER(f, r)                                                                                    \
    f(r, 0) f(r, 1) f(r, 4) f(r, 5) f(r, 6) f(r, 7) f(r, 8) f(r, 9) f(r, 10) f(r, 11) f(r, 12) f(r, 13)      \
    f(r, 14) f(r, 15) f(r, 16) f(r, 17) f(r, 18) f(r, 19) f(r, 20) f(r, 21) f(r, 22) f(r, 23) f(r, 24)
// clang-format on
#define EACH_FORM(f) EACH_NUMBER(f, 1) EACH_NUMBER(f, 2) EACH_NUMBER(f, 3) EACH_NUMBER(f, 4)

EACH_FORM(DEFINE_FORM)

// Sets the block's places and form on one axis, from `from` to where the form changes.
INLINE void cut_block(const PaddedAxis *axis, const Tile *tile, int a, int from, Block *block) {
    int to = tile->to[a];
    if (from < tile->kick_to[a]) to = min_int(to, tile->kick_to[a]);
    if (from < axis->high_start) to = min_int(to, from < axis->low_end ? axis->low_end : axis->high_start);
    block->from[a] = from;
    block->to[a] = to;
    block->form.in_strip[a] = is_in_strip(axis, from);
    if (block->form.drifts) block->form.kicks[a] = from < tile->kick_to[a];
}

// With `only` an axis, it kicks that axis's faces and does no more.
static void sweep_tile(const Padded *padded, const Tile *tile, int only, bool loses) {
    static void (*const forms[MAX_RADIUS][FORMS])(const Padded *, const Block *) = {EACH_FORM(LIST_FORM)};
    const PaddedAxis *axes = padded->axes;
    Block block = {.form = {padded->dims, padded->radius, padded->faces_vary, padded->is_long,
                            .kicks = {only == PLANES, only == ROWS, only == COLUMNS}, .drifts = only < 0},
                   .loses = loses};
    for (int plane = tile->from[PLANES]; plane < tile->to[PLANES]; plane = block.to[PLANES]) {
        cut_block(&axes[PLANES], tile, PLANES, plane, &block);
        for (int row = tile->from[ROWS]; row < tile->to[ROWS]; row = block.to[ROWS]) {
            cut_block(&axes[ROWS], tile, ROWS, row, &block);
            for (int column = tile->from[COLUMNS]; column < tile->to[COLUMNS]; column = block.to[COLUMNS]) {
                cut_block(&axes[COLUMNS], tile, COLUMNS, column, &block);
                // Before the first column there is no memory, and the short layer has nothing else.
                block.form.in_strip[COLUMNS] &= column >= 0 || padded->is_long;
                forms[padded->radius - 1][number_of(block.form)](padded, &block);
            }
        }
    }
}

static void step_waves(const Padded *padded, const Tile *tile, bool loses) {
    for (int a = first_axis(padded->dims); a < MAX_DIMS; a++) {
        if (tile->kick_from[a] == tile->from[a]) continue;
        Tile before = *tile;
        before.from[a] = tile->kick_from[a];
        before.to[a] = tile->from[a];
        sweep_tile(padded, &before, a, loses);
    }
    sweep_tile(padded, tile, -1, loses);
}

#endif
