/* avro/schema_text.h: the Avro schema for an Iceberg struct, by the conventions of Iceberg's spec. */
#ifndef ICE_FORMAT_AVRO_SCHEMA_TEXT_H
#define ICE_FORMAT_AVRO_SCHEMA_TEXT_H

#include "type/type.h"

/* Appends JSON, and checks the buffer. A struct's fields of type unknown are left out. */
ICE_CHECKED ice_rc ice_avro_schema_text(ice_ctx *ctx, const ice_type *record, const char *name, ice_buf *out);

/* Whether the field is a union of null and its type, in that order. */
static inline bool ice_avro_is_option(const ice_field *field)
{
    return !field->required && field->type.id != ICE_UNKNOWN;
}

#endif
