/* base/limit_checks.h: refusals that name the limit of base/limits.h that was passed. */
#ifndef ICE_BASE_LIMIT_CHECKS_H
#define ICE_BASE_LIMIT_CHECKS_H

#include "base/ctx.h"
#include "base/limits.h"

/* `what` follows the amount in the message: "bytes in a page". */
ICE_CHECKED ice_rc ice_check_limit(ice_ctx *ctx, uint64_t amount, const char *what, size_t limit);

/* The most that `stored` bytes may stand for. */
size_t ice_expansion_limit(size_t stored);
ICE_CHECKED ice_rc ice_check_expansion(ice_ctx *ctx, size_t stored, uint64_t expanded);

#endif
