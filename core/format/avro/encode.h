/* avro/encode.h: encodes rows of vectors as records of the schema that avro/schema_text.h gives, with avro-c. */
#ifndef ICE_FORMAT_AVRO_ENCODE_H
#define ICE_FORMAT_AVRO_ENCODE_H

#include "column/vector.h"

typedef struct ice_avro_records ice_avro_records;

/* `schema` is a struct, and outlives the result. */
ICE_CHECKED ice_rc ice_avro_records_new(ice_ctx *ctx, const ice_type *schema, ice_avro_records **out);
void ice_avro_records_free(ice_avro_records *records);

/* Sets the vectors, one for each top-level field, that rows are taken from. */
void ice_avro_records_bind(ice_ctx *ctx, ice_avro_records *records, const ice_vector *columns);

/* Appends one row. */
ICE_CHECKED ice_rc ice_avro_records_encode(ice_ctx *ctx, ice_avro_records *records, uint32_t row, ice_buf *out);

#endif
