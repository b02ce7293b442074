#include "base/limit_checks.h"

#include <inttypes.h>

ice_rc ice_check_limit(ice_ctx *ctx, uint64_t amount, const char *what, size_t limit)
{
    if (amount > limit)
        return ice_fail(ctx, ICE_LIMIT, "%" PRIu64 " %s are too many: the limit is %zu", amount, what, limit);
    return ICE_OK;
}

size_t ice_expansion_limit(size_t stored)
{
    size_t most;
    return __builtin_mul_overflow(stored, ICE_MAX_EXPANSION, &most) ? SIZE_MAX
                                                                    : ICE_MAX(most, ICE_FREE_EXPANSION_BYTES);
}

ice_rc ice_check_expansion(ice_ctx *ctx, size_t stored, uint64_t expanded)
{
    if (expanded > ice_expansion_limit(stored))
        return ice_fail(ctx, ICE_LIMIT, "%zu bytes would expand to %" PRIu64 " or more: the limit is %d times as many",
                        stored, expanded, ICE_MAX_EXPANSION);
    return ICE_OK;
}
