/* column/json.h: values of any type to and from JSON text. */
#ifndef ICE_COLUMN_JSON_H
#define ICE_COLUMN_JSON_H

#include "column/builder.h"

/* Appends a row as SQL users see it. Fails on a malformed variant; checks the buffer. */
ICE_CHECKED ice_rc ice_vector_json(ice_ctx *ctx, const ice_vector *vector, uint32_t row, ice_buf *out);

/* The same for one primitive value or variant. */
ICE_CHECKED ice_rc ice_value_json(ice_ctx *ctx, const ice_type *type, const ice_value *value, ice_buf *out);

/* Adds a row from JSON in that form, converting as ice_value_from_text does. A struct's missing field takes its write
 * default or null. ICE_INVALID names the place inside the value; nothing is then added. Blank text is a null. */
ICE_CHECKED ice_rc ice_builder_add_json(ice_ctx *ctx, ice_builder *builder, ice_slice text);

typedef enum { ICE_INITIAL_DEFAULT, ICE_WRITE_DEFAULT } ice_default_kind;

/* A constant vector of a field's default, which is null when it has none. */
ICE_CHECKED ice_rc ice_vector_default(ice_ctx *ctx, ice_arena *arena, const ice_field *field, ice_default_kind kind,
                                      uint32_t count, ice_vector *out);

/* Appends a row in the spec's single-value JSON, the form that defaults are stored in. */
ICE_CHECKED ice_rc ice_vector_default_json(ice_ctx *ctx, const ice_vector *vector, uint32_t row, ice_buf *out);

#endif
