#include "decode/elf/build_id.h"

#include <string.h>

bool build_id_matches(const BuildId *recorded, const BuildId *actual)
{
    if (!actual->size || recorded->size < actual->size)
        return false;

    for (size_t i = actual->size; i < recorded->size; i++)
        if (recorded->bytes[i])
            return false;
    return memcmp(recorded->bytes, actual->bytes, actual->size) == 0;
}

char *build_id_text(const BuildId *id)
{
    if (!id->size)
        return NULL;

    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < id->size; i++)
        g_string_append_printf(text, "%02x", id->bytes[i]);
    return g_string_free(text, false);
}
