/* base/limits.h: bounds on what stored bytes may ask of us. Past one, the answer is ICE_LIMIT. */
#ifndef ICE_BASE_LIMITS_H
#define ICE_BASE_LIMITS_H

#include <stddef.h>

#define ICE_MAX_DEPTH 100                          /* levels of struct, list, map or variant */
#define ICE_MAX_FIELDS 100000                      /* in one schema, nested ones included */
#define ICE_MAX_METADATA_BYTES ((size_t)512 << 20) /* one metadata file, manifest, footer or reply, expanded */
#define ICE_MAX_BLOCK_BYTES ((size_t)1 << 30)      /* one page, Avro block or Puffin blob, expanded */
#define ICE_MAX_VALUE_BYTES ((size_t)1000000000)   /* one value: SQLite's own default */
#define ICE_MAX_ELEMENTS ((size_t)1 << 26)         /* list or map entries of one column in one batch */

/* Stored bytes may always expand to the first. Beyond it they may grow by the second, which is more than zstd, deflate,
 * LZ4, snappy or xz can reach. */
#define ICE_FREE_EXPANSION_BYTES ((size_t)64 << 20)
#define ICE_MAX_EXPANSION 32768

#endif
