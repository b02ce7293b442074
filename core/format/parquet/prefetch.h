/* parquet/prefetch.h: asks a remote file for everything that a row group will need in as few rounds as can be: one
 * for all the indexes, and one for all the pages. Every leaf's chunk has to be open. */
#ifndef ICE_PARQUET_PREFETCH_H
#define ICE_PARQUET_PREFETCH_H

#include "format/parquet/column.h"

/* Loads the offset indexes, and with `bounds` also the column indexes of top-level leaves. */
ICE_CHECKED ice_rc ice_pq_fetch_indexes(ice_ctx *ctx, ice_pq_input *input, ice_pq_column *columns, uint32_t count,
                                        bool bounds);

/* `group` and `ranges` count rows from the start of the file. There is at least one range. */
ICE_CHECKED ice_rc ice_pq_prefetch_rows(ice_ctx *ctx, ice_pq_input *input, ice_pq_column *columns, uint32_t count,
                                        ice_row_range group, const ice_row_range *ranges, size_t range_count);

#endif
