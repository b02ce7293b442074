/* column/builder.h: makes a flat vector row by row, owning copies of all its bytes. */
#ifndef ICE_COLUMN_BUILDER_H
#define ICE_COLUMN_BUILDER_H

#include "column/name_index.h"
#include "column/vector.h"

/* After a failure, ice_builder_truncate to the earlier count puts a builder right again. */
typedef struct ice_builder {
    const ice_type *type;
    ice_storage storage;
    uint32_t count, capacity;
    uint8_t *nulls; /* always kept, by row */
    bool any_null;
    void *values;
    uint32_t *offsets;
    struct ice_builder *children; /* one for each of the type's fields */
    ice_named *field_names;       /* an index of them, made when JSON first names one out of order */
    ice_arena bytes;              /* never moves what it holds */
} ice_builder;

/* `type` has to outlive the builder and its vectors. Freeing is safe after a failure, and on { 0 }. */
ICE_CHECKED ice_rc ice_builder_init(ice_ctx *ctx, const ice_type *type, ice_builder *out);
void ice_builder_free(ice_builder *builder);

/* A value of a primitive type, or a null of any type. */
ICE_CHECKED ice_rc ice_builder_add(ice_ctx *ctx, ice_builder *builder, const ice_value *value);

/* The same for a value that is stored as bytes. */
ICE_CHECKED ice_rc ice_builder_add_bytes(ice_ctx *ctx, ice_builder *builder, ice_slice bytes);

/* The same for the eight bytes of an integer or a double, without a call. False when there is no room for it. */
static inline bool ice_builder_try_word(ice_builder *builder, const void *word)
{
    uint32_t row = builder->count;
    if (row == builder->capacity)
        return false;
    memcpy((int64_t *)builder->values + row, word, sizeof(int64_t));
    builder->nulls[row] = 0;
    builder->count = row + 1;
    return true;
}

/* Ends a struct, list or map that is not null, once its fields, elements or entries are in `children`. */
ICE_CHECKED ice_rc ice_builder_close(ice_ctx *ctx, ice_builder *builder);

/* Rows of a vector of the same type, in any order. With `rows` NULL, the first `count`. */
ICE_CHECKED ice_rc ice_builder_add_rows(ice_ctx *ctx, ice_builder *builder, const ice_vector *vector,
                                        const uint32_t *rows, uint32_t count);

/* Drops the rows from `count` on, with any half-made one. */
void ice_builder_truncate(ice_builder *builder, uint32_t count);

/* Memory in use. */
size_t ice_builder_bytes(const ice_builder *builder);

/* The rows so far, valid until the builder next changes. */
ICE_CHECKED ice_rc ice_builder_view(ice_ctx *ctx, const ice_builder *builder, ice_arena *arena, ice_vector *out);

/* Hands the rows and their memory to the arena, leaving the builder empty. */
ICE_CHECKED ice_rc ice_builder_finish(ice_ctx *ctx, ice_builder *builder, ice_arena *arena, ice_vector *out);

#endif
