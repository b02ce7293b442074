/* meta/history.h: reads the snapshots, refs and logs of a metadata document. Private to core/meta. */
#ifndef ICE_META_HISTORY_H
#define ICE_META_HISTORY_H

#include "meta/meta.h"

/* What `current-snapshot-id` may hold in an empty table. */
enum { ICE_NO_SNAPSHOT = -1 };

/* Fills those members of `meta` from its document. */
ICE_CHECKED ice_rc ice_history_read(ice_ctx *ctx, ice_meta *meta);

#endif
