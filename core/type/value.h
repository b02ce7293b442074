/* type/value.h: one value of a primitive type, its order and its binary forms. */
#ifndef ICE_TYPE_VALUE_H
#define ICE_TYPE_VALUE_H

#include "type/type.h"

__extension__ typedef __int128 ice_i128;
__extension__ typedef unsigned __int128 ice_u128;

/* The type's storage says which member holds it. */
typedef struct {
    union {
        int64_t i;
        double f;
        ice_i128 d;
        ice_slice s; /* borrowed */
    };
    bool null;
} ice_value;

#define ICE_NULL_VALUE ((ice_value){ .null = true })

/* SQL's order, for values that are neither null nor NaN: -0.0 equals 0.0. */
static inline int ice_value_compare(ice_storage storage, const ice_value *a, const ice_value *b)
{
    switch (storage) {
    case ICE_I64:
        return (a->i > b->i) - (a->i < b->i);
    case ICE_F64:
        return (a->f > b->f) - (a->f < b->f);
    case ICE_I128:
        return (a->d > b->d) - (a->d < b->d);
    default:
        return ice_slice_compare(a->s, b->s);
    }
}

/* Iceberg's total order: null first, -0.0 before 0.0, NaN last. */
int ice_value_order(ice_storage storage, const ice_value *a, const ice_value *b);

/* Whether Java, which compares UUIDs as two signed halves and not as bytes, puts these two the other way round. */
bool ice_uuid_orders_differ(ice_slice a, ice_slice b);

/* Appends bytes that are equal exactly when `ice_value_order` is 0. Keys of several values may be concatenated. */
void ice_value_key(ice_ctx *ctx, ice_storage storage, const ice_value *value, ice_buf *out);

/* Copies the bytes that the value borrows, if any, into the arena. */
ICE_CHECKED ice_rc ice_value_keep(ice_ctx *ctx, ice_arena *arena, ice_storage storage, ice_value *value);

/* Reads the spec's single-value binary form, as bounds have it, also from before a promotion: 4 bytes for a long, a
 * double or a timestamp that was a date. False when the bytes cannot be of this type. Borrows `bytes`. */
bool ice_value_from_bytes(const ice_type *type, ice_slice bytes, ice_value *out);
void ice_value_to_bytes(ice_ctx *ctx, const ice_type *type, const ice_value *value, ice_buf *out);

#endif
