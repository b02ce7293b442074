/* orc/prefetch.h: announces the bytes that the library is about to ask for, one small read after another. */
#ifndef ICE_FORMAT_ORC_PREFETCH_H
#define ICE_FORMAT_ORC_PREFETCH_H

#include "format/orc/input.h"
#include "format/reader.h"

/* `wanted` is by ORC id. `ranges` ascend within `rows`, which are the stripe's. */
ICE_CHECKED ice_rc ice_orc_prefetch(ice_ctx *ctx, ice_orc_input *input, const bool *wanted, size_t stripe,
                                    ice_row_range rows, const ice_row_range *ranges, size_t count);

#endif
