/* column/variant.h: Parquet's binary encoding of variants.
 *
 * In a vector, a variant is its metadata, which is a dictionary of object keys, followed at once by its value. Nothing
 * here trusts the bytes: what is malformed is ICE_CORRUPT at the moment it is touched. */
#ifndef ICE_COLUMN_VARIANT_H
#define ICE_COLUMN_VARIANT_H

#include "base/json_tree.h"
#include "type/value.h"

/* Reading. */

typedef struct {
    ice_slice bytes; /* exactly the metadata */
    uint32_t key_count;
    /* The rest is private. */
    uint8_t offset_width;
    const uint8_t *offsets;
    ice_slice keys;
} ice_variant_metadata;

/* Reads the metadata that `variant` starts with. `*value` is whatever follows. */
ICE_CHECKED ice_rc ice_variant_split(ice_ctx *ctx, ice_slice variant, ice_variant_metadata *metadata, ice_slice *value);

/* For metadata that a file keeps apart. Only `out->bytes` may be put before a value, as the stored bytes can be
 * padded, or lack the one offset of an empty dictionary, as they do in the specification's own examples. */
ICE_CHECKED ice_rc ice_variant_read_metadata(ice_ctx *ctx, ice_slice stored, ice_variant_metadata *out);

/* False when the dictionary lacks the key. */
bool ice_variant_find_key(const ice_variant_metadata *metadata, ice_slice key, uint32_t *id);

typedef enum { ICE_VARIANT_PRIMITIVE, ICE_VARIANT_OBJECT, ICE_VARIANT_ARRAY } ice_variant_shape;

ice_variant_shape ice_variant_shape_of(ice_slice value);

/* Gives the nearest Iceberg type, which is unknown for a variant's own null. Bytes are borrowed. */
ICE_CHECKED ice_rc ice_variant_primitive(ice_ctx *ctx, ice_slice value, ice_type *type, ice_value *out);

/* A pass over an object's fields, in key order, or an array's elements. */
typedef struct {
    uint32_t count;
    /* The rest is private. */
    uint32_t next;
    uint8_t id_width, offset_width;
    const uint8_t *ids, *offsets;
    ice_slice values;
    size_t unclaimed; /* values may not overlap, or a few bytes could stand for a tree of any size */
} ice_variant_walk;

typedef struct {
    uint32_t id;   /* of the key, in an object */
    ice_slice key; /* likewise */
    ice_slice value;
} ice_variant_item;

ICE_CHECKED ice_rc ice_variant_open(ice_ctx *ctx, ice_slice value, ice_variant_walk *out);

/* Call `walk->count` times. */
ICE_CHECKED ice_rc ice_variant_next(ice_ctx *ctx, const ice_variant_metadata *metadata, ice_variant_walk *walk,
                                    ice_variant_item *out);

/* Writing. Each function appends to `out`, which the caller checks at the end. */

/* A value of any ordered type, or a null of any type, which becomes the variant's own null. */
void ice_variant_put(ice_ctx *ctx, const ice_type *type, const ice_value *value, ice_buf *out);

/* An element or field whose value is already in the buffer. */
typedef struct {
    size_t start;  /* the buffer's length before the value was appended */
    uint32_t id;   /* of the key, in an object */
    ice_slice key; /* likewise */
} ice_variant_part;

/* Both wrap all that was appended since `parts[0].start`; `parts` are in the order they were appended. An object's are
 * sorted here, and a key that is there twice is ICE_CORRUPT. */
ICE_CHECKED ice_rc ice_variant_close_array(ice_ctx *ctx, const ice_variant_part *parts, uint32_t count, ice_buf *out);
ICE_CHECKED ice_rc ice_variant_close_object(ice_ctx *ctx, ice_variant_part *parts, uint32_t count, ice_buf *out);

/* Metadata in which each key's id is its index. */
ICE_CHECKED ice_rc ice_variant_put_metadata(ice_ctx *ctx, const ice_slice *keys, uint32_t count, ice_buf *out);

/* A whole variant. As in Spark, a number is an integer or a decimal if it has no exponent and fits, else a double.
 * Checks the buffer. The way back is ice_value_json. */
ICE_CHECKED ice_rc ice_variant_from_json(ice_ctx *ctx, ice_arena *scratch, const ice_json_node *json, ice_buf *out);

#endif
