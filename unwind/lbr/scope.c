#include "unwind/lbr/scope.h"

Scope *scope_of_process(const Image *image)
{
    Scope *scope = g_new0(Scope, 1);
    scope->image = image;
    g_mutex_init(&scope->lock);
    scope->maps = g_malloc0_n(image_binary_count(image), sizeof *scope->maps);
    return scope;
}

Scope *scope_of_binary(const Image *image, BinaryId binary)
{
    Scope *scope = scope_of_process(image);
    scope->is_one_binary = true;
    scope->binary = binary;
    return scope;
}

void scope_free(Scope *scope)
{
    if (!scope)
        return;
    for (size_t i = 0; i < image_binary_count(scope->image); i++)
        code_map_free(scope->maps[i]);
    g_free(scope->maps);
    g_mutex_clear(&scope->lock);
    g_free(scope);
}

CodeMap *scope_code(Scope *scope, BinaryId binary)
{
    if (scope->maps[binary])
        return scope->maps[binary];

    g_mutex_lock(&scope->lock);
    if (!scope->maps[binary])
        scope->maps[binary] = code_map_new(image_binary(scope->image, binary),
                                           scope->is_one_binary ? SWEEP_SYMBOLS : SWEEP_FUNCTIONS);
    g_mutex_unlock(&scope->lock);
    return scope->maps[binary];
}
