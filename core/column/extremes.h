/* column/extremes.h: the least and the greatest of many values, for every kind of statistics that we write. */
#ifndef ICE_COLUMN_EXTREMES_H
#define ICE_COLUMN_EXTREMES_H

#include "column/vector.h"

typedef struct {
    ice_value lower, upper; /* null until there is a value; never NaN; -0.0 is less than 0.0 */
    int64_t nulls, nans;
    ice_buf lower_bytes, upper_bytes; /* what bounds of bytes point to */
} ice_extremes;

#define ICE_NO_EXTREMES ((ice_extremes){ .lower.null = true, .upper.null = true })

/* Takes in `count` rows of a primitive type, from `first`. Types without an order only have their nulls counted. */
ICE_CHECKED ice_rc ice_extremes_add(ice_ctx *ctx, ice_extremes *extremes, const ice_vector *vector, uint32_t first,
                                    uint32_t count);

ICE_CHECKED ice_rc ice_extremes_merge(ice_ctx *ctx, ice_extremes *extremes, ice_storage storage,
                                      const ice_extremes *other);

/* Leaves them as ICE_NO_EXTREMES. */
void ice_extremes_free(ice_extremes *extremes);

#endif
