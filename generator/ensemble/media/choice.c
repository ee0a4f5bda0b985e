// One of n media, each with the probability 1 / n.
#include "generator/ensemble/media/medium.h"

typedef struct {
    Part *media;
    int count;
} Choice;

static bool read_media(Reader *reader, const Key *key, cJSON *node, void *field) {
    Choice *choice = field;
    if (!cJSON_IsArray(node) || !node->child)
        return reader_expected(reader, node, "a list of one or more media");
    choice->media = reader_allocate(reader, sizeof(Part) * (size_t)cJSON_GetArraySize(node), NULL);
    if (!choice->media) return false;
    for (cJSON *item = node->child; item; item = item->next)
        if (!key_inner_medium.read(reader, key, item, &choice->media[choice->count++])) return false;
    return true;
}

static const KeyType key_media = {read_media, ANY_LIST_SCHEMA(MATERIAL_SCHEMA)};

static const Key keys[] = {
    {"media", &key_media, 0, NULL, "Numbers, distributions or typed media, each as likely.", 0, MEDIUM_MAX,
     KEY_BOUNDED | KEY_REQUIRED},
    {0},
};

static bool draw_choice(Draw *draw, const Part *part) {
    const Choice *choice = part->settings;
    uint32_t index = (uint32_t)(choice->count * random_uniform(draw_geometry(draw, 0), "choice", 0));
    draw_record(draw, "index", index);
    return draw_inner(*draw, "medium", &choice->media[index], index + 1);
}

const PartType choice_medium = {"choice",
                                "One of several media, picked for each sample.",
                                keys,
                                sizeof(Choice),
                                draw_choice,
                                .is_smooth = true,
                                .only_combines = true};
