#include "model/contexts/scope_filter.h"

#include "decode/binary/debug_info.h"

static bool has_binary(const void *data, BinaryId binary)
{
    const ScopeFilter *filter = data;
    const CountScope *scope = filter->scope;
    return scope->everywhere || (scope->in_binary && binary == scope->binary) ||
           (scope->with_debug_info && debug_info_exists(image_binary(filter->image, binary)));
}

static bool has_range(const void *data, Place first)
{
    const ScopeFilter *filter = data;
    return count_scope_has_range(filter->scope, filter->image, first);
}

static bool has_branch(const void *data, Place from, Place to)
{
    const ScopeFilter *filter = data;
    return count_scope_has_branch(filter->scope, filter->image, from, to);
}

void scope_filter_init(ScopeFilter *filter, const CountScope *scope, const Image *image)
{
    *filter = (ScopeFilter){
        .blocks = {.data = filter,
                   .has_binary = has_binary,
                   .has_range = scope->in_binary ? has_range : NULL,
                   .has_branch = scope->in_binary ? has_branch : NULL},
        .scope = scope,
        .image = image,
    };
}
