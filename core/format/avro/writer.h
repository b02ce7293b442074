/* avro/writer.h: writes a container file, for data and for manifests alike. */
#ifndef ICE_FORMAT_AVRO_WRITER_H
#define ICE_FORMAT_AVRO_WRITER_H

#include "format/writer.h"

typedef struct {
    const ice_type *schema; /* a struct, which outlives the encoder */
    const char *name;       /* of its record */
    const char *codec;      /* as table properties spell it */
    const char *level;      /* likewise; may be NULL */
    const ice_props *metadata;
} ice_avro_options;

/* As ice_avro_create. The encoder's `finish` uses neither its arena nor its layout. */
ICE_CHECKED ice_rc ice_avro_create_with(ice_ctx *ctx, ice_sink *sink, const ice_avro_options *options,
                                        ice_encoder **out);

#endif
