#include "generator/ensemble/wavelets/wavelet.h"

#include "generator/ensemble/sections.h"

static bool read_wavelet(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Part *part = field;
    const char *name = NULL;
    Binding bindings[MAX_BINDINGS] = {{type_keys, &name}};
    return read_type(reader, node, wavelet_types, NULL, &part->type) &&
           read_part(reader, node, wavelet_types, part, bindings, 1);
}

static void describe_wavelet(const Key *key, Text *schema) {
    (void)key;
    describe_types(wavelet_types, (const Key *[MAX_BINDINGS]){type_keys}, 1, schema);
}

const KeyType key_wavelet = {read_wavelet, "'anyOf': [<rest>]", describe_wavelet};

bool draw_signature(Draw *draw, const Signature *signature) {
    Emitter *emitter = &draw->book->emitters[draw->book->emitter_count - 1];
    emitter->amplitude = draw_value(draw, "amplitude", &signature->amplitude);
    draw_direction(draw, "force", signature->force, emitter->force);
    return draw_typed(draw, "wavelet", &signature->wavelet);
}
