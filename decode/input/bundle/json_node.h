// Reads values out of JSON, with messages that name the path at fault, as in "processes[1].pid".
// The first fault sticks, and later reads give empty values.
#pragma once

#include "decode/bytes.h"
#include "decode/error.h"

typedef struct JsonNode JsonNode;

struct JsonNode {
    struct json_object *value; // NULL if it is absent or null
    const JsonNode *parent;    // NULL for the root
    const char *key;           // NULL for an item of an array
    size_t index;
    GError **fault;
};

// `fault` must not be NULL. The caller clears the root.
JsonNode json_node_parse(Bytes text, GError **fault);
void json_node_clear(JsonNode *root);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JsonNode, json_node_clear)

void json_node_fail(const JsonNode *node, const char *format, ...) G_GNUC_PRINTF(2, 3);

// The member under the first of `keys` that is present; later keys are older names. `object` must outlive it.
JsonNode json_node_find(const JsonNode *object, const char *const *keys);
#define json_node_member(object, ...) json_node_find(object, (const char *const[]){__VA_ARGS__, NULL})

// 0 for an absent array, and after a fault.
size_t json_node_length(const JsonNode *array);
JsonNode json_node_item(const JsonNode *array, size_t index);

const char *json_node_string(const JsonNode *node);
// Reads an integer, or a string that contains one in decimal or after "0x".
uint64_t json_node_number(const JsonNode *node, uint64_t most);
