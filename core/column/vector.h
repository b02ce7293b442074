/* column/vector.h: the values of one column for a batch of rows.
 *
 * A vector is an immutable view. All that it points to is in, or held by, the arena it was made in. */
#ifndef ICE_COLUMN_VECTOR_H
#define ICE_COLUMN_VECTOR_H

#include "type/value.h"

enum { ICE_BATCH_ROWS = 8192 }; /* the most rows that a reader is asked for at once */

typedef struct ice_vector {
    const ice_type *type;
    uint32_t count;
    bool constant;        /* every row equals row 0, and the arrays have only that row */
    const uint8_t *nulls; /* by row, 1 for null and 0 otherwise; NULL when no row is null */

    /* Primitive types. A null row has a harmless value: zero or empty, or a valid code. */
    union {
        const void *values;
        const int64_t *i;
        const double *f;
        const ice_i128 *d;
        const ice_slice *s;
    };
    const uint32_t *codes;  /* if set, the values are a dictionary, and row r has entry codes[r] */
    uint32_t entries;       /* in the dictionary; at least 1 */
    uint64_t dictionary_id; /* from ice_dictionary_id: the same id means the same entries */

    /* Nested types: a child for each of the type's fields. A struct's children have its rows; where the struct is
     * null theirs mean nothing. Row r of a list or map has its children's rows offsets[r] to offsets[r + 1] - 1. */
    const uint32_t *offsets;
    const struct ice_vector *children;
} ice_vector;

/* Some rows of a batch, ascending. */
typedef struct {
    const uint32_t *rows; /* NULL for 0, 1, 2 ... */
    uint32_t count;
} ice_selection;

static inline uint32_t ice_selected(ice_selection selection, uint32_t index)
{
    return selection.rows ? selection.rows[index] : index;
}

/* Bytes an element of `values` takes. */
static inline size_t ice_storage_width(ice_storage storage)
{
    return storage == ICE_I64 || storage == ICE_F64 ? sizeof(int64_t) : sizeof(ice_i128);
}

/* The index for `nulls`, `codes`, `offsets` and a struct's children. */
static inline uint32_t ice_vector_row(const ice_vector *vector, uint32_t row)
{
    return vector->constant ? 0 : row;
}

static inline bool ice_vector_is_null(const ice_vector *vector, uint32_t row)
{
    return vector->nulls && vector->nulls[ice_vector_row(vector, row)];
}

/* The index for `values`. */
static inline uint32_t ice_vector_slot(const ice_vector *vector, uint32_t row)
{
    row = ice_vector_row(vector, row);
    return vector->codes ? vector->codes[row] : row;
}

/* For a primitive type. */
static inline ice_value ice_vector_get(const ice_vector *vector, uint32_t row)
{
    ice_value value = { .null = ice_vector_is_null(vector, row) };
    if (value.null)
        return value;
    uint32_t slot = ice_vector_slot(vector, row);
    if (ice_storage_width(ice_storage_of(vector->type)) == sizeof value.i)
        memcpy(&value.i, &vector->i[slot], sizeof value.i);
    else
        memcpy(&value.s, &vector->s[slot], sizeof value.s);
    return value;
}

/* Never 0, and never the same twice. */
uint64_t ice_dictionary_id(void);

/* Points the slices at copies of their bytes, made in one piece. */
ICE_CHECKED ice_rc ice_slices_keep(ice_ctx *ctx, ice_arena *arena, ice_slice *slices, uint32_t count);

/* Copies the value. A null one suits any type, nested too. */
ICE_CHECKED ice_rc ice_vector_constant(ice_ctx *ctx, ice_arena *arena, const ice_type *type, const ice_value *value,
                                       uint32_t count, ice_vector *out);

/* The given rows, in any order and with repeats. The result borrows bytes and dictionaries from `vector`, and `out`
 * may be `vector` itself. */
ICE_CHECKED ice_rc ice_vector_take(ice_ctx *ctx, ice_arena *arena, const ice_vector *vector, const uint32_t *rows,
                                   uint32_t count, ice_vector *out);

/* A field at any depth below structs, null wherever a struct above it is. `route` is as from ice_type_route. */
ICE_CHECKED ice_rc ice_vector_descend(ice_ctx *ctx, ice_arena *arena, const ice_vector *vector, const uint32_t *route,
                                      uint32_t depth, ice_vector *out);

/* As ice_value_key, for a row of any type. */
void ice_vector_key(ice_ctx *ctx, const ice_vector *vector, uint32_t row, ice_buf *out);

#endif
