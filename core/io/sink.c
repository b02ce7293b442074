/* The front of storage: new files. Small writes gather here, so that a small file reaches storage in one step. */
#include "base/alloc.h"
#include "io/backend.h"

enum { LOCAL_PIECE_BYTES = 128 << 10 };

ice_rc ice_sink_open(ice_ctx *ctx, ice_io *io, const char *path, ice_sink **out)
{
    ice_sink *sink = ice_calloc(ctx, 1, sizeof *sink);
    if (!sink)
        return ICE_NOMEM;
    sink->io = ice_retain(io);
    sink->piece_bytes = LOCAL_PIECE_BYTES;
    sink->path = ice_strdup(ctx, path);
    ice_rc rc = sink->path ? ice_io_route(ctx, io, path, ICE_WRITING, &sink->backend) : ICE_NOMEM;
    if (rc)
        ice_sink_close(ctx, sink);
    else
        *out = sink;
    return ice_io_blame(ctx, rc, path);
}

static ice_rc send_piece(ice_ctx *ctx, ice_sink *sink, ice_slice bytes, bool last)
{
    ice_rc rc = ice_io_begin(ctx, sink->backend, ICE_WRITING);
    if (!rc)
        rc = sink->backend->append(ctx, sink, bytes, last);
    if (rc)
        return rc;
    sink->sent += (int64_t)bytes.len;
    ice_io_count(ctx, ICE_WRITING, bytes.len);
    return ICE_OK;
}

static ice_rc take_bytes(ice_ctx *ctx, ice_sink *sink, ice_slice bytes)
{
    ice_rc rc = ICE_OK;
    while (bytes.len && !rc) {
        size_t len = ICE_MIN(bytes.len, sink->piece_bytes - sink->pending.len);
        if (len == sink->piece_bytes) {
            rc = send_piece(ctx, sink, ice_slice_of(bytes.ptr, len), false);
        } else {
            ice_buf_add(ctx, &sink->pending, bytes.ptr, len);
            rc = sink->pending.failed ? ICE_NOMEM : ICE_OK;
        }
        if (!rc && sink->pending.len == sink->piece_bytes) {
            rc = send_piece(ctx, sink, ice_buf_slice(&sink->pending), false);
            ice_buf_clear(&sink->pending);
        }
        bytes = ice_slice_of(bytes.ptr + len, bytes.len - len);
    }
    return rc;
}

/* A file with a hole where a write failed must never be finished. */
static ice_rc check_usable(ice_ctx *ctx, const ice_sink *sink)
{
    if (sink->failed || sink->finished)
        return ice_fail(ctx, ICE_IO, sink->failed ? "an earlier write failed" : "the file is already finished");
    return ICE_OK;
}

ice_rc ice_sink_write(ice_ctx *ctx, ice_sink *sink, ice_slice bytes)
{
    ice_rc rc = check_usable(ctx, sink);
    if (!rc)
        rc = take_bytes(ctx, sink, bytes);
    sink->failed = rc != ICE_OK;
    sink->size += rc ? 0 : (int64_t)bytes.len;
    return ice_io_blame(ctx, rc, sink->path);
}

int64_t ice_sink_size(const ice_sink *sink)
{
    return sink->size;
}

ice_rc ice_sink_finish(ice_ctx *ctx, ice_sink *sink)
{
    ice_rc rc = check_usable(ctx, sink);
    if (!rc)
        rc = send_piece(ctx, sink, ice_buf_slice(&sink->pending), true);
    ice_buf_free(&sink->pending);
    sink->failed = rc != ICE_OK;
    sink->finished |= !rc;
    return ice_io_blame(ctx, rc, sink->path);
}

void ice_sink_close(ice_ctx *ctx, ice_sink *sink)
{
    if (!sink)
        return;
    if (sink->started && !sink->finished) {
        ice_ctx quiet;
        ice_io_cleanup_ctx(ctx, &quiet);
        sink->backend->abort(&quiet, sink);
    }
    ice_buf_free(&sink->pending);
    ice_release(sink->io);
    ice_free(sink->path);
    ice_free(sink);
}
