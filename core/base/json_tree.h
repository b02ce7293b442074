/* base/json_tree.h: JSON text as a tree whose numbers keep their digits, which jansson's would not. */
#ifndef ICE_BASE_JSON_TREE_H
#define ICE_BASE_JSON_TREE_H

#include "base/arena.h"

typedef enum {
    ICE_JSON_NULL,
    ICE_JSON_BOOLEAN,
    ICE_JSON_NUMBER,
    ICE_JSON_STRING,
    ICE_JSON_ARRAY,
    ICE_JSON_OBJECT
} ice_json_kind;

typedef struct ice_json_node {
    ice_json_kind kind;
    uint32_t count; /* of children */
    ice_slice key;  /* in an object */
    ice_slice text; /* a string's content, or the spelling of a number or boolean */
    const struct ice_json_node *first, *next;
} ice_json_node;

/* Strict RFC 8259, else ICE_INVALID with the place. The tree is in the arena, and borrows from `text`. */
ICE_CHECKED ice_rc ice_json_tree_parse(ice_ctx *ctx, ice_arena *arena, ice_slice text, unsigned most_depth,
                                       const ice_json_node **out);

#endif
