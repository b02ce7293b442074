/* meta/version.h: finds the snapshot that a user means. Each failure is ICE_NOT_FOUND or ICE_INVALID, and says what
 * the table does have. */
#ifndef ICE_META_VERSION_H
#define ICE_META_VERSION_H

#include "meta/meta.h"

ICE_CHECKED ice_rc ice_version_by_id(ice_ctx *ctx, const ice_meta *meta, int64_t id, const ice_snapshot **out);

/* Digits, also above 2^63. */
ICE_CHECKED ice_rc ice_version_by_id_text(ice_ctx *ctx, const ice_meta *meta, ice_slice text, const ice_snapshot **out);

/* `main` of an empty table gives NULL. */
ICE_CHECKED ice_rc ice_version_by_ref(ice_ctx *ctx, const ice_meta *meta, ice_slice name, const ice_snapshot **out);

/* The snapshot that was current then, by the snapshot log. That follows only main, so another `branch` has its last
 * commit by then; NULL and a tag stand for main. A time without an offset is in UTC. */
ICE_CHECKED ice_rc ice_version_by_time(ice_ctx *ctx, const ice_meta *meta, const char *branch, ice_slice time,
                                       const ice_snapshot **out);

/* Tries a ref name, then a snapshot id, then a time. */
ICE_CHECKED ice_rc ice_version_by_text(ice_ctx *ctx, const ice_meta *meta, const char *branch, ice_slice text,
                                       const ice_snapshot **out);

#endif
