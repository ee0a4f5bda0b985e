// A config with a tolerance in place of its solver's settings.
#include "generator/ensemble/sections.h"

static void drop_supplied(cJSON *node) {
    for (cJSON *child = node->child, *next = NULL; child; child = next) {
        next = child->next;
        if (json_marked(child, MARK_SUPPLIED))
            cJSON_Delete(cJSON_DetachItemViaPointer(node, child));
        else
            drop_supplied(child);
    }
}

// `value` is JSON, or a bare word. Only memory can fail.
static bool set(cJSON *root, const char *key, const char *value) {
    Text setting = {0};
    Error ignored;
    text_printf(&setting, "%s=%s", key, value);
    bool applied = !setting.failed && json_apply_setting(root, text_get(&setting), &ignored);
    text_free(&setting);
    return applied;
}

static bool set_number(cJSON *root, const char *key, double number) {
    Text value = {0};
    text_add_number(&value, number);
    bool applied = !value.failed && set(root, key, text_get(&value));
    text_free(&value);
    return applied;
}

void ensemble_print_tuned(const Ensemble *ensemble, double tolerance, Text *text) {
    const Problem *problem = &ensemble->problem;
    cJSON *root = cJSON_Duplicate(ensemble->storage->root, true);
    if (root) drop_supplied(root);
    // The default Courant number follows the scheme and the order, and the stored times follow that.
    bool moves_times = !problem->frequency_count &&
                       (problem->scheme == SCHEME_CHEBYSHEV || problem->order > 2) &&
                       !cJSON_HasObjectItem(cJSON_GetObjectItem(root, "time"), "dt");
    if (root && (!moves_times || set_number(root, "time.courant", ensemble->courant)) &&
        set(root, "solver", "{}") && set_number(root, "solver.tolerance", tolerance) &&
        (problem->precision == FLOAT32 ||
         set(root, "solver.precision", number_type_names[problem->precision])))
        json_print_indented(text, root, 0);
    else
        text->failed = true;
    text_add(text, "\n");
    cJSON_Delete(root);
}
