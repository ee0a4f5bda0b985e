// JSON as people save it, parsed by cJSON into a tree whose nodes know their lines.
#ifndef WAVEGEN_JSON_H
#define WAVEGEN_JSON_H

#include "generator/base/text.h"

#include <cJSON.h>

// A node's line and marks share its `valueint`, which cJSON fills only with a saturated copy of the number.
typedef enum {
    MARK_COSMETIC = 1, // changes no data, so the fingerprint leaves it out
    MARK_PER_RUN = 2,  // left out of a shard's copy of the config
    MARK_PATH = 4,     // relative to the config file
    MARK_SUPPLIED = 8, // not typed by the user
    MARK_BITS = 4,
} Mark;

int json_line(const cJSON *node); // 0 for what came from the command line
bool json_marked(const cJSON *node, unsigned marks);
void json_mark(cJSON *node, unsigned marks);
// Gives a whole tree this line and these marks.
void json_place(cJSON *node, int line, unsigned marks);

// Overwrites parts of the text. `name` stands for it in messages.
cJSON *json_parse(Text *text, const char *name, Error *error);

// Finds a member by a path such as "end" or "time.end", in any letter case; or NULL. `object` may be any
// node, or NULL.
cJSON *json_get(const cJSON *object, const char *path);

void json_move_last(cJSON *parent, cJSON *node);
// Gives `node` the value of `other`, and deletes that.
void json_become(cJSON *node, cJSON *other);
// Replaces a value by the object {key: value}.
bool json_wrap(cJSON *node, const char *key);
bool json_set_string(cJSON *node, const char *string);

// cJSON's own printer drops digits. Members with any of the marks in `skip` are left out.
void json_print(Text *text, const cJSON *node, unsigned skip);
// The same as a file, in which each long list or object has a line for each member.
void json_print_file(Text *text, const cJSON *node, unsigned skip);

// Appends the way from the root to the node, such as families[0].width.
bool json_path(Text *text, const cJSON *root, const cJSON *node);

// Appends where two trees first differ, other than in cosmetic members: "seed is 2 here but 1 there".
void json_describe_difference(Text *text, const cJSON *here, const cJSON *there);

// Applies key.path=VALUE. The objects on that path then count as typed.
bool json_apply_setting(cJSON *root, const char *setting, Error *error);

#endif
