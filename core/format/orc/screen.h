/* orc/screen.h: looks over the parts of a file on which the ORC library would crash or mislead rather than fail. */
#ifndef ICE_FORMAT_ORC_SCREEN_H
#define ICE_FORMAT_ORC_SCREEN_H

#include "base/buf.h"
#include "format/orc/bridge.h"

typedef struct {
    ice_orc_codec codec;
    uint64_t footer_bytes; /* which end where the postscript starts */
    size_t own_bytes;      /* with the length that follows it */
} ice_orc_postscript;

/* `tail` is the end of a file. */
ICE_CHECKED ice_rc ice_orc_read_postscript(ice_ctx *ctx, ice_slice tail, ice_orc_postscript *out);

/* The types have to form a tree of bounded depth, because the library recurses through them. No column may be
 * encrypted, because it would read the masked copy that stands in for one, and a rewrite would keep only that. */
ICE_CHECKED ice_rc ice_orc_screen_footer(ice_ctx *ctx, ice_orc_codec codec, ice_slice footer);

/* Each filter has to have bits, because the library divides by their number. */
ICE_CHECKED ice_rc ice_orc_screen_bloom_filters(ice_ctx *ctx, ice_orc_codec codec, ice_slice stream);

#endif
