/* meta/version.c: see version.h. */
#include "meta/version.h"

#include "base/ascii.h"
#include "type/text.h"
#include "type/time.h"

#include <stdio.h>

enum { MS_PER_DAY = 86400000, NANOS_PER_MS = 1000000, MICROS_PER_MS = 1000, REFS_SHOWN = 8 };

static void time_text(int64_t ms, char out[ICE_TEXT_BYTES])
{
    static const ice_type TIMESTAMP = { .id = ICE_TIMESTAMP };
    ice_value value = { 0 };
    if (__builtin_mul_overflow(ms, MICROS_PER_MS, &value.i))
        value.i = ms < 0 ? INT64_MIN : INT64_MAX;
    ice_value_short_text(&TIMESTAMP, &value, out);
}

/* Leaves what the table does have in the message, for the caller to put its complaint before. */
static void describe_table(ice_ctx *ctx, const ice_meta *meta)
{
    if (!meta->snapshot_count) {
        ice_set_message(ctx, "the table has no snapshots");
        return;
    }
    char refs[ICE_MESSAGE_BYTES / 2] = "";
    size_t len = 0;
    for (size_t i = 0; i < ICE_MIN(meta->ref_count, REFS_SHOWN); i++)
        len += (size_t)snprintf(refs + len, sizeof refs - len, "%s%.60s", i ? ", " : "; its refs are ",
                                meta->refs[i].name);
    ice_set_message(ctx, "the table has %zu snapshot%s, the last being %" PRId64 "%s%s", meta->snapshot_count,
                    meta->snapshot_count == 1 ? "" : "s", meta->snapshots[meta->snapshot_count - 1].id, refs,
                    meta->ref_count > REFS_SHOWN ? " and more" : "");
}

static ice_rc not_found(ice_ctx *ctx, const ice_meta *meta, const char *what, ice_slice text)
{
    describe_table(ctx, meta);
    return ice_wrap(ctx, ICE_NOT_FOUND, "no %s '%.*s'", what, ICE_SLICE_ARGS(text));
}

ice_rc ice_version_by_id(ice_ctx *ctx, const ice_meta *meta, int64_t id, const ice_snapshot **out)
{
    *out = ice_meta_snapshot(meta, id);
    if (*out)
        return ICE_OK;
    describe_table(ctx, meta);
    return ice_wrap(ctx, ICE_NOT_FOUND, "no snapshot %" PRId64, id);
}

ice_rc ice_version_by_id_text(ice_ctx *ctx, const ice_meta *meta, ice_slice text, const ice_snapshot **out)
{
    int64_t id;
    if (!ice_parse_wrapped_int64(ice_slice_trim(text), &id))
        return ice_fail(ctx, ICE_INVALID, "'%.*s' is not a snapshot id", ICE_SLICE_ARGS(text));
    *out = ice_meta_snapshot(meta, id);
    if (*out)
        return ICE_OK;
    describe_table(ctx, meta);
    return ice_wrap(ctx, ICE_NOT_FOUND, "no snapshot %.*s", ICE_SLICE_ARGS(text));
}

static bool find_ref(const ice_meta *meta, ice_slice name, const ice_snapshot **out)
{
    *out = NULL;
    for (size_t i = 0; !*out && i < meta->ref_count; i++)
        if (ice_slice_equal(name, ice_slice_text(meta->refs[i].name)))
            *out = ice_meta_snapshot(meta, meta->refs[i].snapshot_id);
    return *out || ice_slice_equal(name, ice_slice_text(ICE_MAIN_BRANCH));
}

ice_rc ice_version_by_ref(ice_ctx *ctx, const ice_meta *meta, ice_slice name, const ice_snapshot **out)
{
    return find_ref(meta, name, out) ? ICE_OK : not_found(ctx, meta, "branch or tag", name);
}

static bool parse_time(ice_slice text, int64_t *ms)
{
    ice_instant instant;
    return ice_instant_parse(ice_slice_trim(text), &instant) && instant.has_date &&
           !__builtin_mul_overflow(instant.days, MS_PER_DAY, ms) &&
           !__builtin_add_overflow(*ms, instant.nanos / NANOS_PER_MS, ms);
}

/* The last commit at or before `ms` among a snapshot and its ancestors; failing that, the earliest. */
static ice_snapshot_log_entry ancestor_at(const ice_meta *meta, const ice_snapshot *head, int64_t ms)
{
    ice_snapshot_log_entry entry = { INT64_MAX, ICE_ABSENT };
    for (const ice_snapshot *at = head; at && entry.timestamp_ms > ms; at = ice_snapshot_parent(meta, at))
        entry = (ice_snapshot_log_entry){ at->timestamp_ms, at->id };
    return entry;
}

/* The last entry at or before `ms`; failing that, the earliest, or one with no snapshot id when there are none. The
 * log is optional: without one, the ancestors of the current snapshot stand for it. */
static ice_snapshot_log_entry entry_at(const ice_meta *meta, const char *branch, int64_t ms)
{
    const ice_ref *ref = branch && strcmp(branch, ICE_MAIN_BRANCH) != 0 ? ice_meta_ref(meta, branch) : NULL;
    if (ref && !ref->is_tag)
        return ancestor_at(meta, ice_meta_snapshot(meta, ref->snapshot_id), ms);
    if (!meta->snapshot_log_count)
        return ancestor_at(meta, meta->snapshot, ms);
    size_t i = meta->snapshot_log_count - 1;
    while (i && meta->snapshot_log[i].timestamp_ms > ms)
        i--;
    return meta->snapshot_log[i];
}

ice_rc ice_version_by_time(ice_ctx *ctx, const ice_meta *meta, const char *branch, ice_slice time,
                           const ice_snapshot **out)
{
    int64_t ms;
    if (!parse_time(time, &ms))
        return ice_fail(ctx, ICE_INVALID, "'%.*s' is not a time such as '2024-03-01 12:00'", ICE_SLICE_ARGS(time));
    ice_snapshot_log_entry entry = entry_at(meta, branch, ms);
    if (entry.snapshot_id == ICE_ABSENT)
        return not_found(ctx, meta, "snapshot was current at", time);
    if (entry.timestamp_ms > ms) {
        char start[ICE_TEXT_BYTES];
        time_text(entry.timestamp_ms, start);
        return ice_fail(ctx, ICE_NOT_FOUND, "no snapshot was current at '%.*s': the table's history starts at %s UTC",
                        ICE_SLICE_ARGS(time), start);
    }
    *out = ice_meta_snapshot(meta, entry.snapshot_id);
    if (*out)
        return ICE_OK;
    return ice_fail(ctx, ICE_NOT_FOUND, "snapshot %" PRId64 ", which was current at '%.*s', has expired",
                    entry.snapshot_id, ICE_SLICE_ARGS(time));
}

ice_rc ice_version_by_text(ice_ctx *ctx, const ice_meta *meta, const char *branch, ice_slice text,
                           const ice_snapshot **out)
{
    int64_t number;
    if (find_ref(meta, text, out))
        return ICE_OK;
    if (ice_parse_wrapped_int64(ice_slice_trim(text), &number))
        return ice_version_by_id_text(ctx, meta, text, out);
    if (parse_time(text, &number))
        return ice_version_by_time(ctx, meta, branch, text, out);
    return not_found(ctx, meta, "branch, tag, snapshot id or time", text);
}
