// Ordinary configs are read and drawn without a word. test_plain_runs.py also plans and solves some.
#include "generator/ensemble/sample.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { PLAIN_CONFIGS = 200, SAMPLES = 3 };

static void hear(void *config, NoticeKind kind, const char *message) {
    (void)kind;
    fail_msg("%s\nin %s", message, (const char *)config);
}

static void expect_silence(const char *config) {
    ConfigSource source = {"config", config, strlen(config), .listener = {hear, (void *)config}};
    RecipeBook book = {0};
    Error error;
    Ensemble *ensemble = ensemble_load(&source, &error);
    bool drawn = ensemble != NULL;
    for (Split split = 0; drawn && split < SPLIT_COUNT; split++)
        for (int index = 0; drawn && ensemble->samples[split] && index < SAMPLES; index++)
            drawn = sample_draw(ensemble, split, index, &book, NULL, &error);
    recipe_book_free(&book);
    ensemble_free(ensemble);
    if (!drawn) fail_msg("%s\nin %s", error.message, config);
}

static Text read_file(const char *path) {
    Text text = {0};
    Error error;
    if (!text_read_file(&text, path, 1 << 20, ERROR_RUN, &error)) fail_msg("%s", error.message);
    return text;
}

static const cJSON *pick(const cJSON *list, Random random, uint32_t component) {
    return cJSON_GetArrayItem(list,
                              (int)(cJSON_GetArraySize(list) * random_uniform(random, "pick", component)));
}

// Each kind of config in the file is a list of choices, and each choice a list of objects that hold some
// keys.
static void plain_configs(void **state) {
    (void)state;
    Text file = read_file("tests/cases/plain.json");
    cJSON *kinds = cJSON_Parse(text_get(&file));
    assert_non_null(kinds);
    for (Random random = {0}; random.index < PLAIN_CONFIGS; random.index++) {
        Text config = {0};
        uint32_t picks = 0;
        text_printf(&config, "{\"seed\": %d", (int)random.index);
        for (const cJSON *choice = pick(kinds, random, picks++)->child; choice; choice = choice->next)
            for (const cJSON *key = pick(choice, random, picks++)->child; key; key = key->next) {
                text_printf(&config, ", \"%s\": ", key->string);
                json_print(&config, key, 0);
            }
        text_add(&config, "}");
        expect_silence(text_get(&config));
        text_free(&config);
    }
    cJSON_Delete(kinds);
    text_free(&file);
}

static void presets(void **state) {
    (void)state;
    glob_t found;
    assert_int_equal(glob("configs/*.json", 0, NULL, &found), 0);
    for (size_t n = 0; n < found.gl_pathc; n++) {
        Text config = read_file(found.gl_pathv[n]);
        expect_silence(text_get(&config));
        text_free(&config);
    }
    globfree(&found);
}

// An example that shows only some keys gets the others. Those that name a file are left out.
static void examples_of_the_manual(void **state) {
    (void)state;
    static const char *const pages[] = {"docs/tutorial.md", "docs/recipes.md", "docs/config.md",
                                        "docs/media.md", "docs/shots.md"};
    int count = 0;
    for (int p = 0; p < COUNT_OF(pages); p++) {
        Text page = read_file(pages[p]);
        for (char *start = page.bytes, *end = NULL; (start = strstr(start, "```json\n")); start = end + 1) {
            start += strlen("```json\n");
            end = strstr(start, "```");
            assert_non_null(end);
            *end = '\0';
            if (strstr(start, "\"path\"")) continue;
            bool has_sources = strstr(start, "\"families\"") || strstr(start, "\"shots\"");
            Text config = {0};
            text_printf(&config, "{\"samples\": {\"train\": 1, \"test\": 1}, %s%s}",
                        has_sources ? "" : "\"families\": [{\"type\": \"point\"}], ", start);
            expect_silence(*start == '{' ? start : text_get(&config));
            text_free(&config);
            count++;
        }
        text_free(&page);
    }
    assert_true(count >= 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_configs),
        cmocka_unit_test(presets),
        cmocka_unit_test(examples_of_the_manual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
