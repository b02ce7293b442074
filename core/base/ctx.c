#include "base/ctx.h"

#include "base/env.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ice_ctx_init(ice_ctx *ctx, ice_env *env)
{
    ctx->env = env;
    ctx->counters = NULL;
    ctx->cancel = NULL;
    ctx->is_worker = false;
    ctx->message[0] = '\0';
}

void ice_set_message(ice_ctx *ctx, const char *format, ...)
{
    char text[ICE_MESSAGE_BYTES]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(ctx->message, text, strlen(text) + 1);
}

void ice_prefix_message(ice_ctx *ctx, const char *format, ...)
{
    static const char separator[] = ": ";
    char prefix[ICE_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);

    /* The cause matters most, so it is the prefix that gets cut. */
    size_t cause = strlen(ctx->message) + 1, gap = sizeof separator - 1;
    if (cause + gap >= sizeof ctx->message)
        return;
    size_t length = ICE_MIN(strlen(prefix), sizeof ctx->message - cause - gap);
    memmove(ctx->message + length + gap, ctx->message, cause);
    memcpy(ctx->message, prefix, length);
    memcpy(ctx->message + length, separator, gap);
}

ice_rc ice_poll(ice_ctx *ctx)
{
    const ice_hooks *hooks = &ctx->env->hooks;
    bool stop = (ctx->cancel && atomic_load_explicit(ctx->cancel, memory_order_relaxed)) ||
                (!ctx->is_worker && hooks->interrupted && hooks->interrupted(hooks->host)) ||
                ice_fault(ctx, ICE_FAULT_CANCEL);
    return stop ? ice_fail(ctx, ICE_CANCELLED, "interrupted") : ICE_OK;
}
