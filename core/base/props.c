#include "base/props.h"

#include "base/alloc.h"
#include "base/ascii.h"

/* The index of the first key that is not less than `key`. */
static size_t position(const ice_props *props, const char *key, bool *found)
{
    size_t low = 0, high = props->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(props->items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *found = low < props->count && !strcmp(props->items[low].key, key);
    return low;
}

static void remove_at(ice_props *props, size_t at)
{
    ice_free(props->items[at].key);
    ice_free(props->items[at].value);
    memmove(&props->items[at], &props->items[at + 1], (--props->count - at) * sizeof *props->items);
}

ice_rc ice_props_set(ice_ctx *ctx, ice_props *props, const char *key, const char *value)
{
    bool found;
    size_t at = position(props, key, &found);
    if (!value) {
        if (found)
            remove_at(props, at);
        return ICE_OK;
    }
    ice_prop prop = { ice_strdup(ctx, key), ice_strdup(ctx, value) };
    if (!prop.key || !prop.value || ICE_RESERVE(ctx, props->items, props->capacity, props->count + 1)) {
        ice_free(prop.key);
        ice_free(prop.value);
        return ICE_NOMEM;
    }
    if (found)
        remove_at(props, at);
    memmove(&props->items[at + 1], &props->items[at], (props->count++ - at) * sizeof *props->items);
    props->items[at] = prop;
    return ICE_OK;
}

ice_rc ice_props_merge(ice_ctx *ctx, ice_props *props, const ice_props *from)
{
    ice_rc rc = ICE_OK;
    for (size_t i = 0; from && i < from->count && !rc; i++)
        rc = ice_props_set(ctx, props, from->items[i].key, from->items[i].value);
    return rc;
}

const char *ice_props_get(const ice_props *props, const char *key, const char *fallback)
{
    bool found = false;
    size_t at = props ? position(props, key, &found) : 0;
    return found ? props->items[at].value : fallback;
}

ice_rc ice_props_int(ice_ctx *ctx, const ice_props *props, const char *key, int64_t fallback, int64_t *out)
{
    const char *text = ice_props_get(props, key, NULL);
    *out = fallback;
    if (text && !ice_parse_int64(ice_slice_trim(ice_slice_text(text)), out))
        return ice_fail(ctx, ICE_INVALID, "%s must be a whole number, not '%s'", key, text);
    return ICE_OK;
}

ice_rc ice_props_bool(ice_ctx *ctx, const ice_props *props, const char *key, bool fallback, bool *out)
{
    const char *text = ice_props_get(props, key, NULL);
    *out = fallback;
    if (text && !ice_parse_bool(text, out))
        return ice_fail(ctx, ICE_INVALID, "%s must be true or false, not '%s'", key, text);
    return ICE_OK;
}

bool ice_parse_bool(const char *text, bool *out)
{
    static const char *const false_then_true[] = { "false", "true", "0", "1", "off", "on", "no", "yes" };
    for (size_t i = 0; i < ICE_COUNT(false_then_true); i++) {
        if (ice_slice_equal_nocase(ice_slice_trim(ice_slice_text(text)), ice_slice_text(false_then_true[i]))) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

void ice_props_free(ice_props *props)
{
    while (props->count)
        remove_at(props, props->count - 1);
    ice_free(props->items);
    *props = (ice_props){ 0 };
}
