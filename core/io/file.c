/* The front of storage: positional reads. */
#include "base/alloc.h"
#include "io/local.h"

ice_rc ice_file_open(ice_ctx *ctx, ice_io *io, const char *path, int64_t size_hint, ice_file **out)
{
    ice_file *file = ice_malloc(ctx, 1, sizeof *file);
    if (!file)
        return ICE_NOMEM;
    *file = (ice_file){ .io = ice_retain(io), .size = ICE_ABSENT, .size_hint = size_hint, .descriptor = -1 };
    file->path = ice_strdup(ctx, path);
    ice_rc rc = file->path ? ice_io_route(ctx, io, path, ICE_READING, &file->backend) : ICE_NOMEM;
    if (!rc)
        rc = ice_io_fault(ctx);
    if (!rc)
        rc = file->backend->open(ctx, file);
    if (rc)
        ice_file_close(file);
    else
        *out = file;
    return ice_io_blame(ctx, rc, path);
}

void ice_file_close(ice_file *file)
{
    if (!file)
        return;
    if (file->backend)
        file->backend->close(file);
    ice_release(file->io);
    ice_free(file->path);
    ice_free(file->identity);
    ice_free(file);
}

const char *ice_file_path(const ice_file *file)
{
    return file->path;
}

bool ice_file_is_remote(const ice_file *file)
{
    return file->backend != &ice_local_backend;
}

const char *ice_file_identity(const ice_file *file)
{
    return file->identity;
}

static ice_rc fetch_bytes(ice_ctx *ctx, ice_file *file, ice_fetch *fetch)
{
    ice_rc rc = ice_io_begin(ctx, file->backend, ICE_READING);
    if (!rc)
        rc = file->backend->fetch(ctx, file, fetch);
    if (!rc)
        ice_io_count(ctx, ICE_READING, fetch->got);
    return rc;
}

ice_rc ice_file_size(ice_ctx *ctx, ice_file *file, int64_t *out)
{
    (void)ctx;
    *out = file->size;
    return ICE_OK;
}

ice_rc ice_file_read(ice_ctx *ctx, ice_file *file, int64_t offset, size_t len, void *out)
{
    ice_fetch fetch = { .offset = offset, .len = len, .bytes = out };
    bool possible = offset >= 0 && len <= (uint64_t)(INT64_MAX - offset);
    ice_rc rc = possible && len ? fetch_bytes(ctx, file, &fetch) : ICE_OK;
    if (!rc && (!possible || fetch.got < len))
        rc = ice_fail(ctx, ICE_CORRUPT, "the file is cut short: it has no %zu bytes at offset %" PRId64, len, offset);
    return ice_io_blame(ctx, rc, file->path);
}

ice_rc ice_file_read_tail(ice_ctx *ctx, ice_file *file, size_t len, ice_buf *out)
{
    int64_t size = file->size;
    ice_fetch fetch = { .offset = -1, .len = size >= 0 ? ICE_MIN(len, (uint64_t)size) : len };
    fetch.bytes = ice_buf_room(ctx, out, fetch.len);
    ice_rc rc = !fetch.bytes ? ICE_NOMEM : fetch.len ? fetch_bytes(ctx, file, &fetch) : ICE_OK;
    if (!rc)
        out->len += fetch.got;
    return ice_io_blame(ctx, rc, file->path);
}

ice_rc ice_file_prefetch(ice_ctx *ctx, ice_file *file, const ice_byte_range *ranges, size_t count)
{
    (void)ctx;
    (void)file;
    (void)ranges;
    (void)count;
    return ICE_OK;
}
