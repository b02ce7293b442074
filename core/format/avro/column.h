/* avro/column.h: turns values that lie scattered in Avro records into a vector.
 *
 * A value is given by its offset in the records. A nested one is decoded by finding the offsets of its parts and
 * decoding those in the same way, so every leaf is a tight loop over one type. */
#ifndef ICE_FORMAT_AVRO_COLUMN_H
#define ICE_FORMAT_AVRO_COLUMN_H

#include "format/avro/decode.h"
#include "format/source.h"

/* How a field of the table is read from a member of the file. */
typedef struct ice_avro_column {
    const ice_field *field;
    const ice_avro_member *member;    /* NULL when the file lacks the field */
    ice_avro_conversion conversion;   /* of a primitive */
    struct ice_avro_column *children; /* one for each of the type's fields */
} ice_avro_column;

/* The record's fields in Iceberg's shape. Each node's `native` is its member. */
ICE_CHECKED ice_rc ice_avro_source(ice_ctx *ctx, ice_arena *arena, const ice_avro_node *record, ice_source *out);

/* `source` may be NULL. ICE_UNSUPPORTED when the file's type cannot be read as the field's. */
ICE_CHECKED ice_rc ice_avro_column_bind(ice_ctx *ctx, ice_arena *arena, const ice_field *field,
                                        const ice_source *source, ice_avro_column *out);

/* What all the columns of one read share. */
typedef struct {
    ice_ctx *ctx;
    ice_arena *arena;
    const ice_read_spec *spec;
    ice_slice records;
} ice_avro_batch;

/* The vector borrows nothing from the records. */
ICE_CHECKED ice_rc ice_avro_column_read(const ice_avro_batch *batch, const ice_avro_column *column,
                                        const uint32_t *offsets, uint32_t count, ice_vector *out);

#endif
