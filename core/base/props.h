/* base/props.h: a short list of string keys and values, such as table or storage properties. */
#ifndef ICE_BASE_PROPS_H
#define ICE_BASE_PROPS_H

#include "base/ctx.h"

typedef struct {
    char *key, *value;
} ice_prop;

/* Starts as { 0 }. Sorted by key. */
typedef struct {
    ice_prop *items;
    size_t count, capacity;
} ice_props;

/* Copies both strings. A NULL value removes the key. */
ICE_CHECKED ice_rc ice_props_set(ice_ctx *ctx, ice_props *props, const char *key, const char *value);

/* Sets every property of `from`, which may be NULL. */
ICE_CHECKED ice_rc ice_props_merge(ice_ctx *ctx, ice_props *props, const ice_props *from);

/* The getters give `fallback` for an absent key or NULL `props`, and ICE_INVALID for a value of the wrong form. */
const char *ice_props_get(const ice_props *props, const char *key, const char *fallback);
ICE_CHECKED ice_rc ice_props_int(ice_ctx *ctx, const ice_props *props, const char *key, int64_t fallback, int64_t *out);
ICE_CHECKED ice_rc ice_props_bool(ice_ctx *ctx, const ice_props *props, const char *key, bool fallback, bool *out);

/* true, false, 1, 0, on, off, yes or no, in any case. */
bool ice_parse_bool(const char *text, bool *out);

void ice_props_free(ice_props *props);

#endif
