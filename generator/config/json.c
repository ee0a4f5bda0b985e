#include "generator/config/json.h"

enum { PAGE_WIDTH = 100 };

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

static void print_key(Text *text, const cJSON *parent, const cJSON *child) {
    if (!cJSON_IsObject(parent)) return;
    text_add_quoted(text, child->string);
    text_add(text, ": ");
}

void json_print(Text *text, const cJSON *node, unsigned skip) {
    if (cJSON_IsString(node)) {
        text_add_quoted(text, node->valuestring);
    } else if (cJSON_IsNumber(node)) {
        text_add_number(text, node->valuedouble);
    } else if (cJSON_IsObject(node) || cJSON_IsArray(node)) {
        text_add(text, cJSON_IsObject(node) ? "{" : "[");
        const char *separator = "";
        for (const cJSON *child = node->child; child; child = child->next) {
            if (json_marked(child, skip)) continue;
            text_add(text, separator);
            print_key(text, node, child);
            json_print(text, child, skip);
            separator = ", ";
        }
        text_add(text, cJSON_IsObject(node) ? "}" : "]");
    } else {
        text_add(text, cJSON_IsTrue(node) ? "true" : cJSON_IsFalse(node) ? "false" : "null");
    }
}

void json_print_indented(Text *text, const cJSON *node, int depth) {
    size_t start = text->length;
    json_print(text, node, 0);
    if (!node->child || (depth > 0 && text->length - start + 2 * (size_t)depth <= PAGE_WIDTH)) return;
    text_cut(text, start + 1);
    for (const cJSON *child = node->child; child; child = child->next) {
        text_printf(text, "\n%*s", 2 * depth + 2, "");
        print_key(text, node, child);
        json_print_indented(text, child, depth + 1);
        text_add(text, child->next ? "," : "");
    }
    text_printf(text, "\n%*s%s", 2 * depth, "", cJSON_IsObject(node) ? "}" : "]");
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
