// The wavefront stepper's arithmetic: whole steps, with their absorbing layer, down the columns of padded.h.
// It keeps the order of operations of core/updates.h and acoustic/cpml.h.
#ifndef WAVEGEN_COLUMNS_H
#define WAVEGEN_COLUMNS_H

#include "kernels/cpu/tiles.h"
#include "kernels/cpu/vector.h"

enum { MOST_TAPS = 2 * MAX_RADIUS, MOST_COLUMNS = (MOST_TAPS - 2) / LANES + 2 };

// Left to itself, the compiler would index one pointer from another, which costs an operation a load.
#define KEEP_POINTER(pointer) __asm__("" : "+r"(pointer))

// What a loop is specialised for, as far as its caller passes constants.
typedef struct {
    int dims, radius;
    bool faces_vary, is_long;
    bool in_strip[MAX_DIMS];
    bool kicks[MAX_DIMS], drifts;
    int rows_at_once; // they share the cost of moving the registers on
} Form;

// A row on the way down a column.
typedef struct {
    Vector *fields;
    Vector *leading;               // the record that holds this row's u
    const Vector *next, *previous; // those of p in the next column, and of u in the previous one
    const Vector *coefficients;
    Vector *memory[MAX_DIMS];
    const float *tables[COLUMNS];
    Vector column_tables[2 * LAYER_TABLES];
    int64_t plane, column; // strides of the fields, in vectors
    int64_t coefficient_plane, memory_plane[MAX_DIMS];
    Vector weights[MAX_RADIUS];
    bool loses;
    Vector p[MOST_TAPS], u[MOST_TAPS]; // from this row on; they stay in registers from row to row
    Vector fall;                       // along this row; see looks_ahead
} Cursor;

INLINE int reach_of(Form form) {
    return 2 * form.radius - 1;
}

// The columns beyond its own that a difference along the row needs.
INLINE int columns_of(Form form) {
    return (reach_of(form) + LANES - 1) / LANES;
}

// p's fall across a face, or else u's rise across a cell, from the values around it in their order.
INLINE Vector difference(Form form, const Cursor *at, const Vector taps[MOST_TAPS], bool of_faces) {
    Vector sum = {0};
    UNROLLED for (int j = 0; j < form.radius; j++) {
        Vector before = taps[form.radius - 1 - j], after = taps[form.radius + j];
        Vector term = of_faces ? after - before : before - after;
        sum = form.radius == 1 ? term
              : j == 0         ? at->weights[0] * term
                               : vector_fma(at->weights[j], term, sum);
    }
    return sum;
}

// The taps start at this lane of the vectors laid end to end.
INLINE Vector difference_along(Form form, const Cursor *at, const Vector *vectors, int lane, bool of_faces) {
    Vector taps[MOST_TAPS];
    UNROLLED for (int k = 0; k <= reach_of(form); k++) taps[k] = vector_window(vectors, lane + k);
    return difference(form, at, taps, of_faces);
}

INLINE Vector table_of(const Cursor *at, int axis, bool at_cells, LayerTable table) {
    int index = table_index(at_cells, table);
    return axis == COLUMNS ? at->column_tables[index] : vector_all(at->tables[axis][index]);
}

// Moves the layer's memory on, and returns what it adds to this difference.
INLINE Vector absorbed(Form form, const Cursor *at, int axis, bool at_cells, Vector change) {
    Vector *memory = at->memory[axis] + at_cells;
    Vector remembered = vector_fma(table_of(at, axis, at_cells, LAYER_KEPT), *memory,
                                   table_of(at, axis, at_cells, LAYER_GAINED) * change);
    *memory = remembered;
    return form.is_long ? vector_fma(table_of(at, axis, at_cells, LAYER_DIRECT), change, remembered)
                        : remembered;
}

// `faces` is the axis of a u, or -1 for p.
INLINE Vector after_loss(Form form, const Cursor *at, int faces, Vector value) {
    if (form.in_strip[PLANES]) {
        Vector left = table_of(at, PLANES, faces != PLANES, LAYER_LEFT);
        value *= form.in_strip[ROWS] ? left * table_of(at, ROWS, faces != ROWS, LAYER_LEFT) : left;
    } else if (form.in_strip[ROWS]) {
        value *= table_of(at, ROWS, faces != ROWS, LAYER_LEFT);
    }
    return form.in_strip[COLUMNS] ? value * table_of(at, COLUMNS, faces != COLUMNS, LAYER_LEFT) : value;
}

INLINE Vector kick(Form form, const Cursor *at, int axis, Vector *stored, Vector fall) {
    Vector u = *stored, face = form.faces_vary ? at->coefficients[face_slot(form.dims, axis)] : u;
    if (form.is_long && at->loses) u = after_loss(form, at, axis, u);
    u = form.faces_vary ? vector_fma(face, fall, u) : u + fall;
    if (form.in_strip[axis]) {
        Vector added = absorbed(form, at, axis, false, fall);
        u = form.faces_vary ? vector_fma(face, added, u) : u + added;
    }
    return *stored = u;
}

// Of the row so many further down.
INLINE Vector fall_along(Form form, const Cursor *at, int ahead) {
    Vector p[MOST_COLUMNS] = {at->p[ahead]};
    UNROLLED for (int c = 1; c <= columns_of(form); c++) p[c] =
        at->next[(c - 1) * at->column + ahead * (1 + form.dims)];
    return difference_along(form, at, p, 0, false);
}

// Two wide differences in a row make a chain too long for the CPU to overlap with the next rows' chains. So
// the first is made a row early.
INLINE bool looks_ahead(Form form) {
    return form.drifts && form.radius > 1;
}

// Each of these three kicks its axis's face, and returns the rise across the cell.

INLINE Vector step_along(Form form, Cursor *at) {
    int beyond = columns_of(form);
    Vector u[MOST_COLUMNS], *stored = at->leading + form.dims;
    u[beyond] = kick(form, at, COLUMNS, stored, looks_ahead(form) ? at->fall : fall_along(form, at, 0));
    if (looks_ahead(form)) at->fall = fall_along(form, at, 1);
    if (!form.drifts) return u[beyond];
    UNROLLED for (int c = 1; c <= beyond; c++) u[beyond - c] = at->previous[form.dims - (c - 1) * at->column];
    return difference_along(form, at, u, beyond * LANES - reach_of(form), true);
}

INLINE Vector step_down(Form form, Cursor *at) {
    int reach = reach_of(form);
    Vector *stored = at->leading + reach * (1 + form.dims) + face_slot(form.dims, ROWS);
    at->p[reach] = at->fields[reach * (1 + form.dims)];
    at->u[reach] =
        form.kicks[ROWS] ? kick(form, at, ROWS, stored, difference(form, at, at->p, false)) : *stored;
    return difference(form, at, at->u, true);
}

INLINE Vector step_across(Form form, const Cursor *at) {
    int reach = reach_of(form);
    Vector p[MOST_TAPS] = {at->p[0]}, u[MOST_TAPS], *record = at->fields;
    UNROLLED for (int k = 0; k < reach; k++) {
        u[k] = record[1];
        record += at->plane;
        KEEP_POINTER(record);
        p[k + 1] = record[0];
    }
    u[reach] =
        form.kicks[PLANES] ? kick(form, at, PLANES, record + 1, difference(form, at, p, false)) : record[1];
    return difference(form, at, u, true);
}

INLINE void load_rows(Form form, Cursor *at) {
    UNROLLED for (int k = 0; k < reach_of(form); k++) {
        at->p[k] = at->fields[k * (1 + form.dims)];
        at->u[k] = at->leading[k * (1 + form.dims) + face_slot(form.dims, ROWS)];
    }
}

INLINE void step_row(Form form, Cursor *at) {
    Vector rises[MAX_DIMS];
    if (form.drifts || form.kicks[COLUMNS]) rises[COLUMNS] = step_along(form, at);
    if (form.drifts || form.kicks[ROWS]) rises[ROWS] = step_down(form, at);
    if (form.dims == 3 && (form.drifts || form.kicks[PLANES])) rises[PLANES] = step_across(form, at);
    if (!form.drifts) return;
    Vector cell = at->coefficients[0], divergence = rises[COLUMNS] + rises[ROWS];
    Vector p = vector_fma(cell, form.dims == 3 ? divergence + rises[PLANES] : divergence, at->p[0]);
    UNROLLED for (int a = first_axis(form.dims); a < MAX_DIMS; a++) if (form.in_strip[a]) p =
        vector_fma(cell, absorbed(form, at, a, true, rises[a]), p);
    *at->fields = form.is_long ? after_loss(form, at, -1, p) : p;
}

INLINE void move_down(Form form, Cursor *at) {
    UNROLLED for (int k = 0; k < reach_of(form); k++) {
        at->p[k] = at->p[k + 1];
        at->u[k] = at->u[k + 1];
    }
    at->fields += 1 + form.dims;
    at->leading += 1 + form.dims;
    at->next += 1 + form.dims;
    at->previous += 1 + form.dims;
    at->coefficients += 1 + form.faces_vary * form.dims;
    if (form.in_strip[ROWS]) at->tables[ROWS] += 2 * LAYER_TABLES;
    UNROLLED for (int a = 0; a < MAX_DIMS; a++) if (form.in_strip[a]) at->memory[a] += 2;
}

// With too few registers, loading the rows again is cheaper than spilling them.
INLINE bool keeps_rows(Form form) {
    return (form.drifts || form.kicks[ROWS]) && (VECTOR_REGISTERS >= 32 || form.radius == 1);
}

INLINE void fetch_record(const Vector *record, int64_t ahead, int vectors) {
    record += ahead;
    KEEP_POINTER(record);
    UNROLLED for (int k = 0; k < vectors; k += 16 / LANES) __builtin_prefetch(record + k, 0, 2);
}

// A column is too short for the CPU to learn its pattern in time.
INLINE void fetch_next_plane(Form form, const Cursor *at) {
    if (form.drifts) {
        fetch_record(at->leading, at->plane, 1 + MAX_DIMS);
        fetch_record(at->coefficients, at->coefficient_plane, 1);
        if (form.faces_vary) fetch_record(at->coefficients + 1, at->coefficient_plane, MAX_DIMS);
        UNROLLED for (int a = 0; a < MAX_DIMS; a++) if (form.in_strip[a])
            fetch_record(at->memory[a], at->memory_plane[a], 2);
    } else if (form.kicks[COLUMNS]) {
        fetch_record(at->leading + face_slot(3, COLUMNS), at->plane, 1);
        fetch_record(at->fields, 2 * at->plane, 1);
    }
}

INLINE void step_rows(Form form, Cursor *at, int rows) {
    UNROLLED for (int n = 0; n < rows; n++) {
        if (!keeps_rows(form)) load_rows(form, at);
        step_row(form, at);
        if (form.dims == 3) fetch_next_plane(form, at);
        move_down(form, at);
    }
}

INLINE void sweep_column(Form form, Cursor *at, int rows) {
    if (keeps_rows(form) || looks_ahead(form)) load_rows(form, at);
    if (looks_ahead(form)) at->fall = fall_along(form, at, 0);
    for (; form.rows_at_once > 1 && rows >= form.rows_at_once; rows -= form.rows_at_once) {
        step_rows(form, at, form.rows_at_once);
        KEEP_POINTER(at->next);
        KEEP_POINTER(at->previous);
    }
    for (; rows > 0; rows--) step_rows(form, at, 1);
}

INLINE void enter_strips(Form form, const Padded *padded, const int place[MAX_DIMS], Cursor *at) {
    UNROLLED for (int a = first_axis(form.dims); a < MAX_DIMS; a++) {
        if (!form.in_strip[a]) continue;
        int index[MAX_DIMS] = {place[PLANES], place[ROWS], place[COLUMNS]};
        index[a] = strip_index(&padded->axes[a], place[a]);
        at->memory[a] = (Vector *)array_at(&padded->memory[a], index);
        at->memory_plane[a] = padded->memory[a].stride[PLANES] / LANES;
        const float *tables = place_tables(&padded->axes[a], place[a], a == COLUMNS ? LANES : 1);
        if (a < COLUMNS) at->tables[a] = tables;
        UNROLLED for (int n = 0; n < 2 * LAYER_TABLES; n++) if (a == COLUMNS) at->column_tables[n] =
            vector_load(tables + n * LANES);
    }
}

// Places that one form serves.
typedef struct {
    int from[MAX_DIMS], to[MAX_DIMS];
    Form form;
    bool loses; // u owes the loss of the step before
} Block;

SPECIALISABLE void sweep_block(Form form, const Padded *padded, const Block *block) {
    Cursor at = {.plane = padded->fields.stride[PLANES] / LANES,
                 .column = padded->fields.stride[COLUMNS] / LANES,
                 .coefficient_plane = padded->coefficients.stride[PLANES] / LANES,
                 .loses = block->loses};
    UNROLLED for (int j = 0; j < form.radius; j++) at.weights[j] = vector_all(padded->weights[j]);
    int first = form.dims == 3 ? block->from[PLANES] : 0, end = form.dims == 3 ? block->to[PLANES] : 1;
    for (int column = block->from[COLUMNS]; column < block->to[COLUMNS]; column++)
        for (int plane = first; plane < end; plane++) {
            const int place[MAX_DIMS] = {plane, block->from[ROWS], column};
            at.fields = (Vector *)array_at(&padded->fields, place);
            at.next = at.fields + at.column;
            at.leading = at.fields + (form.dims == 3 ? reach_of(form) * at.plane : 0);
            at.previous = at.leading - at.column;
            at.coefficients = (const Vector *)array_at(&padded->coefficients, place);
            enter_strips(form, padded, place, &at);
            sweep_column(form, &at, block->to[ROWS] - block->from[ROWS]);
        }
}

#endif
