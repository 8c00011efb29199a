#include "decode/input/bundle/json_node.h"

#include "decode/input/limits.h"
#include "decode/input/text.h"

#include <inttypes.h>
#include <json.h>

JsonNode json_node_parse(Bytes text, GError **fault)
{
    JsonNode root = {.fault = fault};
    if (bytes_left(&text) > MOST_JSON_SIZE) {
        error_fail(fault, "more than the limit of %d MiB of JSON", MOST_JSON_SIZE >> 20);
        return root;
    }

    json_tokener *tokener = json_tokener_new();
    root.value = json_tokener_parse_ex(tokener, (const char *)text.at, (int)bytes_left(&text));
    enum json_tokener_error status = json_tokener_get_error(tokener);
    Bytes rest = text;
    bytes_skip(&rest, json_tokener_get_parse_end(tokener));
    json_tokener_free(tokener);

    if (status == json_tokener_continue)
        error_fail(fault, "the file is truncated: it ends within the JSON");
    else if (status != json_tokener_success || bytes_left(&rest) > 0)
        error_fail(fault, "line %zu: not valid JSON: %s", text_line_number(text, rest.at),
                   status == json_tokener_success ? "text after its end" : json_tokener_error_desc(status));
    return root;
}

void json_node_clear(JsonNode *root)
{
    json_object_put(root->value);
}

void json_node_fail(const JsonNode *node, const char *format, ...)
{
    if (*node->fault)
        return;

    g_autoptr(GString) path = g_string_new(NULL);
    for (; node->parent; node = node->parent) {
        g_autofree char *step = node->key ? g_strconcat(node->parent->parent ? "." : "", node->key, NULL)
                                          : g_strdup_printf("[%zu]", node->index);
        g_string_prepend(path, step);
    }

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_fail(node->fault, "%s: %s", path->str, cause);
}

static bool expect(const JsonNode *node, json_type type, const char *wanted)
{
    if (!json_object_is_type(node->value, type))
        json_node_fail(node, "%s %s", node->value ? "expected" : "missing; expected", wanted);
    return !*node->fault;
}

JsonNode json_node_find(const JsonNode *object, const char *const *keys)
{
    JsonNode member = {.parent = object, .key = keys[0], .fault = object->fault};
    if (!expect(object, json_type_object, "an object"))
        return member;

    for (; *keys && !member.value; keys++) {
        member.value = json_object_object_get(object->value, *keys);
        if (member.value)
            member.key = *keys;
    }
    return member;
}

size_t json_node_length(const JsonNode *array)
{
    if (!array->value || !expect(array, json_type_array, "an array"))
        return 0;
    return json_object_array_length(array->value);
}

JsonNode json_node_item(const JsonNode *array, size_t index)
{
    return (JsonNode){.value = json_object_array_get_idx(array->value, index),
                      .parent = array,
                      .index = index,
                      .fault = array->fault};
}

const char *json_node_string(const JsonNode *node)
{
    return expect(node, json_type_string, "a string") ? json_object_get_string(node->value) : "";
}

static bool read_number(json_object *value, uint64_t *number)
{
    if (json_object_is_type(value, json_type_int)) {
        *number = json_object_get_uint64(value);
        // json-c gives UINT64_MAX for larger numbers too.
        return json_object_get_int64(value) >= 0 && *number != UINT64_MAX;
    }

    if (json_object_is_type(value, json_type_double)) { // only where it cannot have been rounded
        double real = json_object_get_double(value);
        *number = real >= 0 && real < 0x1p53 ? (uint64_t)real : 0;
        return (double)*number == real;
    }

    if (!json_object_is_type(value, json_type_string))
        return false;
    Bytes text =
        text_trim(bytes_of(json_object_get_string(value), (size_t)json_object_get_string_len(value)));
    Bytes digits = text;
    bool is_read = text_accept_hex_prefix(&digits) ? text_hex(&text, number) : text_decimal(&text, number);
    return is_read && bytes_left(&text) == 0;
}

uint64_t json_node_number(const JsonNode *node, uint64_t most)
{
    uint64_t number = 0;
    if (!read_number(node->value, &number) || number > most)
        json_node_fail(node, "%s an integer from 0 to %" PRIu64,
                       node->value ? "expected" : "missing; expected", most);
    return *node->fault ? 0 : number;
}
