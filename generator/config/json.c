#include "generator/config/json.h"

#include "generator/base/words.h"

#include <string.h>

enum { PAGE_WIDTH = 100, ONE_LINE = -1 };

int json_line(const cJSON *node) {
    return node->valueint >> MARK_BITS;
}

bool json_marked(const cJSON *node, unsigned marks) {
    return ((unsigned)node->valueint & marks) != 0;
}

void json_mark(cJSON *node, unsigned marks) {
    node->valueint |= (int)marks;
}

void json_place(cJSON *node, int line, unsigned marks) {
    node->valueint = line << MARK_BITS | (int)marks;
    for (cJSON *child = node->child; child; child = child->next) json_place(child, line, marks);
}

cJSON *json_get(const cJSON *object, const char *path) {
    const char *dot = strchr(path, '.');
    if (dot) return json_get(json_get(object, label_printf("%.*s", (int)(dot - path), path).text), dot + 1);
    cJSON *member = cJSON_IsObject(object) ? object->child : NULL;
    while (member && !keyword_equal(member->string, path)) member = member->next;
    return member;
}

void json_move_last(cJSON *parent, cJSON *node) {
    (void)cJSON_AddItemToArray(parent, cJSON_DetachItemViaPointer(parent, node)); // it allocates nothing
}

void json_become(cJSON *node, cJSON *other) {
    cJSON old = *node;
    node->type = (other->type & ~cJSON_StringIsConst) | (old.type & cJSON_StringIsConst);
    node->child = other->child;
    node->valuestring = other->valuestring;
    node->valuedouble = other->valuedouble;
    other->child = old.child;
    other->valuestring = old.valuestring;
    cJSON_Delete(other);
}

bool json_wrap(cJSON *node, const char *key) {
    cJSON *object = cJSON_CreateObject(), *member = cJSON_Duplicate(node, true);
    if (!object || !member || !cJSON_AddItemToObject(object, key, member)) {
        cJSON_Delete(object);
        cJSON_Delete(member);
        return false;
    }
    json_become(node, object);
    return true;
}

bool json_set_string(cJSON *node, const char *string) {
    cJSON *other = cJSON_CreateString(string);
    if (other) json_become(node, other);
    return other != NULL;
}

// `depth` counts the node's indents, and is ONE_LINE where it has none.
static void print_node(Text *text, const cJSON *node, unsigned skip, int depth) {
    bool is_object = cJSON_IsObject(node);
    size_t start = text->length;
    if (cJSON_IsString(node)) text_add_quoted(text, node->valuestring);
    if (cJSON_IsNumber(node)) text_add_number(text, node->valuedouble);
    if (cJSON_IsBool(node)) text_add(text, cJSON_IsTrue(node) ? "true" : "false");
    if (cJSON_IsNull(node)) text_add(text, "null");
    if (!is_object && !cJSON_IsArray(node)) return;
    if (depth > 0) {
        print_node(text, node, skip, ONE_LINE);
        if (text->length - start + 2 * (size_t)depth <= PAGE_WIDTH) return;
        text_cut(text, start);
    }
    text_add(text, is_object ? "{" : "[");
    for (const cJSON *child = node->child; child; child = child->next) {
        if (json_marked(child, skip)) continue;
        if (text->length > start + 1) text_add(text, depth == ONE_LINE ? ", " : ",");
        if (depth != ONE_LINE) text_printf(text, "\n%*s", 2 * depth + 2, "");
        if (is_object) text_add_quoted(text, child->string), text_add(text, ": ");
        print_node(text, child, skip, depth == ONE_LINE ? ONE_LINE : depth + 1);
    }
    if (depth != ONE_LINE) text_printf(text, "\n%*s", 2 * depth, "");
    text_add(text, is_object ? "}" : "]");
}

void json_print(Text *text, const cJSON *node, unsigned skip) {
    print_node(text, node, skip, ONE_LINE);
}

void json_print_file(Text *text, const cJSON *node, unsigned skip) {
    print_node(text, node, skip, 0);
    text_add(text, "\n");
}

bool json_path(Text *text, const cJSON *root, const cJSON *node) {
    if (root == node) return true;
    size_t start = text->length;
    int index = 0;
    for (const cJSON *child = root->child; child; child = child->next, index++) {
        if (child != node && !child->child) continue;
        if (cJSON_IsObject(root))
            text_printf(text, "%s%.80s", start ? "." : "", child->string);
        else
            text_printf(text, "[%d]", index);
        if (json_path(text, child, node)) return true;
        text_cut(text, start);
    }
    return false;
}

// Returns whether the two differ. If so, the pair becomes the first of their members that do, one of which is
// NULL if it is absent. Lists are compared as a whole, unless they hold equally many objects.
static bool find_difference(const cJSON *pair[2]) {
    const cJSON *a = pair[0], *b = pair[1];
    if (!a || !b || json_marked(a, MARK_COSMETIC)) return (a || b) && !json_marked(a ? a : b, MARK_COSMETIC);
    bool are_objects = cJSON_IsObject(a) && cJSON_IsObject(b);
    if (!are_objects && (a->type != b->type || cJSON_GetArraySize(a) != cJSON_GetArraySize(b))) return true;
    if (!a->child && !b->child)
        return cJSON_IsString(a) ? strcmp(a->valuestring, b->valuestring) != 0
                                 : a->valuedouble != b->valuedouble;
    for (int side = 0; side <= are_objects; side++)
        for (const cJSON *member = pair[side]->child, *twin = b->child; member; member = member->next) {
            const cJSON *inner[2];
            inner[side] = member;
            inner[!side] = are_objects ? json_get(pair[!side], member->string) : twin;
            if (twin) twin = twin->next;
            if (!find_difference(inner)) continue;
            if (are_objects || cJSON_IsObject(a->child)) pair[0] = inner[0], pair[1] = inner[1];
            return true;
        }
    return false;
}

void json_describe_difference(Text *text, const cJSON *here, const cJSON *there) {
    const cJSON *pair[2] = {here, there};
    if (!find_difference(pair)) return;
    SCOPED(text_free) Text path = {0};
    json_path(&path, pair[0] ? here : there, pair[0] ? pair[0] : pair[1]);
    text_printf(text, "%s is ", text_get(&path));
    for (int side = 0; side < 2; side++) {
        size_t start = text->length;
        if (pair[side]) json_print(text, pair[side], 0);
        if (text->length - start > 120) {
            text_cut(text, start);
            text_printf(text, "a value of %d items", cJSON_GetArraySize(pair[side]));
        }
        text_printf(text, "%s %s", pair[side] ? "" : "absent", side ? "there" : "here but ");
    }
}
