// What a run of gen cannot show about input files: their hash, and an edit in the middle of a run.
#include "generator/base/hdf5_guard.h"
#include "generator/base/text.h"
#include "generator/input/input.h"

#include <hdf5.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

// An entry is larger than the buffer that HDF5 keeps.
enum { ENTRIES = 2, ROWS = 96, COLUMNS = 100, CELLS = ROWS * COLUMNS };

typedef struct {
    Text path;
    long offset; // of the values in the file
    Input *input;
    InputSummary summary;
} Fixture;

static void write_array(Fixture *fixture) {
    double values[ENTRIES * CELLS];
    for (int i = 0; i < COUNT_OF(values); i++) values[i] = i == 10 ? -0.0 : (i - 10) / 4.0;
    hdf5_enter();
    hid_t file = H5Fcreate(text_get(&fixture->path), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, (hsize_t[]){ENTRIES, ROWS, COLUMNS}, NULL);
    hid_t dataset = H5Dcreate2(file, "u", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool written = H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    fixture->offset = (long)H5Dget_offset(dataset);
    written = written && H5Dclose(dataset) >= 0 && H5Sclose(space) >= 0 && H5Fclose(file) >= 0;
    hdf5_leave();
    assert_true(written);
}

static int set_up(void **state) {
    static Fixture fixture;
    const char *folder = getenv("TMPDIR");
    text_printf(&fixture.path, "%s/wavegen-input-XXXXXX", folder ? folder : "/tmp");
    assert_int_equal(close(mkstemp(fixture.path.bytes)), 0);
    write_array(&fixture);
    Error error;
    InputRequest request = {text_get(&fixture.path), .dims = 2, .shape = (int[]){ROWS, COLUMNS},
                            .multiply = 1};
    fixture.input = input_open(&request, &fixture.summary, &error);
    *state = &fixture;
    return fixture.input ? 0 : -1;
}

static int tear_down(void **state) {
    Fixture *fixture = *state;
    input_close(fixture->input);
    int status = unlink(text_get(&fixture->path));
    text_free(&fixture->path);
    return status;
}

// Datasets on disk rest on this number: it can never change.
static void test_content_hash_is_fixed(void **state) {
    const InputSummary *summary = &((Fixture *)*state)->summary;
    assert_int_equal(summary->content, UINT64_C(0xdee9ffbf69b94e5));
    assert_int_equal(summary->entries, ENTRIES);
    assert_true(summary->lowest == -2.5 && summary->highest == 4797.25 && !summary->is_image);
}

static void test_an_edit_during_a_run_is_caught(void **state) {
    Fixture *fixture = *state;
    double values[CELLS], other = 7;
    FILE *file = fopen(text_get(&fixture->path), "r+b");
    assert_non_null(file);
    assert_int_equal(fseek(file, fixture->offset, SEEK_SET), 0);
    assert_int_equal(fwrite(&other, sizeof other, 1, file), 1);
    assert_int_equal(fclose(file), 0);

    Error error;
    assert_true(input_read(fixture->input, 1, (int64_t[]){0, 0}, values, &error));
    assert_true(values[0] == 2397.5);
    assert_false(input_read(fixture->input, 0, (int64_t[]){0, 0}, values, &error));
    assert_int_equal(error.kind, ERROR_RUN);
    assert_non_null(strstr(error.message, "has changed"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_content_hash_is_fixed, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_an_edit_during_a_run_is_caught, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
