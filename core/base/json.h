/* base/json.h: JSON documents, on top of jansson. Any thread.
 *
 * jansson refuses integers beyond 64 bits and rounds fractions. So a number that is not an int64_t is parsed into a
 * marked string that holds its digits, and is written back as it came. Read values through this file, which knows. */
#ifndef ICE_BASE_JSON_H
#define ICE_BASE_JSON_H

#include "base/buf.h"
#include "base/props.h"

#include <jansson.h>

/* Any JSON value, as a new reference. ICE_CORRUPT when it is not one. */
ICE_CHECKED ice_rc ice_json_parse(ice_ctx *ctx, ice_slice text, json_t **out);

/* Appends compact JSON text, and checks the buffer. */
ICE_CHECKED ice_rc ice_json_dump(ice_ctx *ctx, const json_t *json, ice_buf *out);

/* A string's text; NULL for anything else, and for a string with a NUL in it. */
const char *ice_json_text(const json_t *json);

/* An integer, or ICE_ABSENT. One from 2^63 up to 2^64 gives the int64_t with the same bits. */
int64_t ice_json_int(const json_t *json);

/* Likewise from digits. */
bool ice_parse_wrapped_int64(ice_slice text, int64_t *out);

/* Passes on the result of one of jansson's constructors, setting the message when that is NULL. */
ICE_CHECKED json_t *ice_json_made(ice_ctx *ctx, json_t *json);

/* Both take over `value`, also on failure, and give ICE_NOMEM when it or the container is NULL. */
ICE_CHECKED ice_rc ice_json_set(ice_ctx *ctx, json_t *object, const char *key, json_t *value);
ICE_CHECKED ice_rc ice_json_append(ice_ctx *ctx, json_t *array, json_t *value);

/* Sets a property for each member of `object`, which may be NULL: a string as it is, another value as its JSON. */
ICE_CHECKED ice_rc ice_json_to_props(ice_ctx *ctx, const json_t *object, ice_props *props);

/* Reads the members of an object. The first that is missing or of the wrong kind sets `rc` to ICE_CORRUPT, with a
 * message; what is returned then is harmless, so read them all and test `rc` once. JSON null counts as missing. */
typedef struct {
    ice_ctx *ctx;
    const json_t *object;
    ice_rc rc;
} ice_members;

ice_members ice_members_of(ice_ctx *ctx, const json_t *object);
bool ice_has_member(const ice_members *in, const char *key);

int64_t ice_need_int(ice_members *in, const char *key);
int32_t ice_need_int32(ice_members *in, const char *key);
const char *ice_need_text(ice_members *in, const char *key);
json_t *ice_need_json(ice_members *in, const char *key, json_type type);

int64_t ice_member_int(ice_members *in, const char *key, int64_t fallback);
int32_t ice_member_int32(ice_members *in, const char *key, int32_t fallback);
bool ice_member_bool(ice_members *in, const char *key, bool fallback);
const char *ice_member_text(ice_members *in, const char *key);             /* NULL when missing */
json_t *ice_member_json(ice_members *in, const char *key, json_type type); /* NULL when missing */

#endif
