/* parquet/column.h: one of the table's columns as a file has it: which leaves to read, and how they fit together. */
#ifndef ICE_PARQUET_COLUMN_H
#define ICE_PARQUET_COLUMN_H

#include "format/parquet/leaf.h"

/* A slot starts a row of some vector when its repetition level is at most, and its definition level at least, these. */
typedef struct {
    uint8_t repetition, definition;
} ice_pq_depth;

typedef struct ice_pq_field {
    enum {
        ICE_PQ_FIELD_MISSING,
        ICE_PQ_FIELD_NULL, /* of type unknown, in the table or in the file */
        ICE_PQ_FIELD_LEAF,
        ICE_PQ_FIELD_STRUCT,
        ICE_PQ_FIELD_LIST, /* or a map */
        ICE_PQ_FIELD_VARIANT
    } kind;
    const ice_field *field;
    const ice_pq_node *node;
    ice_pq_depth rows, elements;
    uint8_t present_level;         /* below this definition level a row is null */
    uint32_t leaf;                 /* the column's leaf that holds it, or whose levels tell its shape */
    struct ice_pq_field *children; /* one for each of the type's fields; a variant has the struct that stores it */
} ice_pq_field;

/* Whether a struct, list or map has nulls or lengths that only levels can tell. */
static inline bool ice_pq_field_has_shape(const ice_pq_field *field)
{
    return field->kind == ICE_PQ_FIELD_LIST || field->present_level > field->rows.definition;
}

typedef struct {
    ice_pq_field root;
    ice_pq_leaf *leaves;
    size_t leaf_count, leaf_capacity;
} ice_pq_column;

/* `source` may be NULL. `*out` arrives zeroed, and is closed even after a failure. */
ICE_CHECKED ice_rc ice_pq_column_plan(ice_ctx *ctx, ice_arena *arena, const ice_field *field, const ice_source *source,
                                      ice_pq_column *out);
void ice_pq_column_close(ice_pq_column *column);

/* Builds the column's vector of `count` rows once all its leaves have been read. */
ICE_CHECKED ice_rc ice_pq_column_assemble(ice_ctx *ctx, const ice_read_spec *spec, const ice_pq_column *column,
                                          uint32_t count, ice_arena *arena, ice_vector *out);

#endif
