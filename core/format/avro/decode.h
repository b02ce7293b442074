/* avro/decode.h: steps through Avro's binary encoding. Malformed bytes fail the cursor; nothing here allocates. */
#ifndef ICE_FORMAT_AVRO_DECODE_H
#define ICE_FORMAT_AVRO_DECODE_H

#include "base/cursor.h"
#include "format/avro/schema.h"
#include "type/value.h"

static inline int64_t ice_avro_long(ice_cursor *in)
{
    if (in->at < in->end && *in->at < 0x80) {
        int64_t byte = *in->at++;
        return (byte >> 1) ^ -(byte & 1);
    }
    return ice_cursor_zigzag(in);
}

static inline ice_slice ice_avro_bytes(ice_cursor *in)
{
    return ice_cursor_take(in, (uint64_t)ice_avro_long(in));
}

/* Reads the member's union tag, if it has one. True when a value of `member->type` follows, false for a null. */
static inline bool ice_avro_enter(ice_cursor *in, const ice_avro_member *member)
{
    if (member->value_branch != ICE_AVRO_NO_BRANCH) {
        int64_t branch = ice_avro_long(in);
        if (branch != member->value_branch) {
            if (branch < 0 || branch != member->null_branch)
                ice_cursor_fail(in);
            return false;
        }
    }
    return member->type->kind != ICE_AVRO_NULL;
}

/* An array or map comes in runs. The number of items in the next one: 0 at the end, or once the cursor has failed.
 * Unless items can be empty, that is no more than the bytes that are left. */
uint64_t ice_avro_run(ice_cursor *in, const ice_avro_node *array);

void ice_avro_skip(ice_cursor *in, const ice_avro_node *node);

/* Skips the `count` items of a run. */
void ice_avro_skip_items(ice_cursor *in, const ice_avro_member *item, uint64_t count);

static inline void ice_avro_skip_member(ice_cursor *in, const ice_avro_member *member)
{
    if (!ice_avro_enter(in, member))
        return;
    if (member->type->varints == 1)
        (void)ice_cursor_varint(in);
    else
        ice_avro_skip(in, member->type);
}

/* How a primitive Avro type becomes a value of an Iceberg type. */
typedef struct {
    const ice_avro_node *node;
    const ice_type *type;
    int64_t factor, min, max; /* integers: what to multiply by, and the range that the result must be in */
} ice_avro_conversion;

/* ICE_UNSUPPORTED, naming both types, unless the values can be converted exactly. */
ICE_CHECKED ice_rc ice_avro_conversion_for(ice_ctx *ctx, const ice_avro_node *node, const ice_type *type,
                                           ice_avro_conversion *out);

/* ICE_UNSUPPORTED, naming both types. */
ice_rc ice_avro_mismatch(ice_ctx *ctx, const ice_avro_node *node, const ice_type *type);

/* For a type whose storage is ICE_I64. */
static inline int64_t ice_avro_integer(ice_cursor *in, const ice_avro_conversion *how)
{
    int64_t value = how->node->kind == ICE_AVRO_BOOLEAN ? ice_cursor_u8(in) : ice_cursor_zigzag(in);
    if (__builtin_mul_overflow(value, how->factor, &value) || value < how->min || value > how->max)
        ice_cursor_fail(in);
    return value;
}

/* For a type whose storage is ICE_F64. */
static inline double ice_avro_real(ice_cursor *in, const ice_avro_conversion *how)
{
    union {
        uint32_t narrow_bits;
        uint64_t wide_bits;
        float narrow;
        double wide;
    } number;
    if (how->node->kind == ICE_AVRO_FLOAT) {
        number.narrow_bits = ice_cursor_u32(in);
        return number.narrow;
    }
    number.wide_bits = ice_cursor_u64(in);
    return number.wide;
}

enum { ICE_AVRO_UUID_BYTES = 16 };

/* For any storage. Bytes are borrowed from the cursor or the schema; a uuid that was text is put in `scratch`. */
ice_value ice_avro_value(ice_cursor *in, const ice_avro_conversion *how, uint8_t scratch[ICE_AVRO_UUID_BYTES]);

#endif
