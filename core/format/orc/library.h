/* orc/library.h: loads iceberg_orc.so, and turns its failures into ours. */
#ifndef ICE_FORMAT_ORC_LIBRARY_H
#define ICE_FORMAT_ORC_LIBRARY_H

#include "base/ctx.h"
#include "format/orc/bridge.h"

/* The attributes that Iceberg puts on ORC's types. */
#define ICE_ORC_ID "iceberg.id"
#define ICE_ORC_STRUCT_TYPE "iceberg.struct-type"
#define ICE_ORC_VARIANT "VARIANT"

#define ICE_ORC_NANOS_PER_SECOND INT64_C(1000000000)

/* The first member of whatever the library calls back. */
typedef struct {
    ice_orc_host host;
    const ice_orc_api *api;
    ice_ctx *ctx; /* of the call under way: set it before each */
    ice_rc rc;    /* of the callback that failed */
} ice_orc_link;

/* ICE_UNSUPPORTED, with advice, when the extension was built without ORC. */
ICE_CHECKED ice_rc ice_orc_load(ice_ctx *ctx, ice_orc_link *link);

ICE_CHECKED ice_rc ice_orc_result(const ice_orc_link *link, ice_orc_status status);

#endif
