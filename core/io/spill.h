/* io/spill.h: a nameless local temporary file, which not even a crash leaves behind. */
#ifndef ICE_IO_SPILL_H
#define ICE_IO_SPILL_H

#include "base/ctx.h"
#include "base/slice.h"

typedef struct ice_spill ice_spill;

/* In SQLITE_TMPDIR, TMPDIR, /var/tmp or /tmp. Allowed under `read_only`. */
ICE_CHECKED ice_rc ice_spill_open(ice_ctx *ctx, ice_spill **out);

/* Both may be called by many threads at once. */
ICE_CHECKED ice_rc ice_spill_append(ice_ctx *ctx, ice_spill *spill, ice_slice bytes, int64_t *offset);
ICE_CHECKED ice_rc ice_spill_read(ice_ctx *ctx, ice_spill *spill, int64_t offset, size_t len, void *out);

void ice_spill_close(ice_spill *spill);

#endif
