#include "ext/arguments.h"

#include "base/ascii.h"
#include "base/buf.h"

/* Text in single or double quotes, as SQL writes it, or else bare. */
static ice_rc unquote(ice_ctx *ctx, ice_arena *arena, ice_slice written, const char **out)
{
    written = ice_slice_trim(written);
    char *text = ice_arena_slice_dup(ctx, arena, written);
    if (!text)
        return ICE_NOMEM;
    *out = text;
    char quote = text[0];
    if (quote != '\'' && quote != '"')
        return ICE_OK;
    for (const char *from = text + 1; *from; from++) {
        if (*from == quote && *++from != quote) {
            *text = '\0';
            if (!*from)
                return ICE_OK;
            break;
        }
        *text++ = *from;
    }
    return ice_fail(ctx, ICE_INVALID, "expected one quoted string, not %.*s", ICE_SLICE_ARGS(written));
}

/* An option is a bare word and an equals sign. Returns what follows that, or NULL. */
static const char *split_option(const char *argument, ice_slice *name)
{
    const char *at = argument;
    while (ice_is_letter(*at) || ice_is_digit(*at) || *at == '_' || *at == '.' || *at == '-')
        at++;
    *name = ice_slice_of(argument, (size_t)(at - argument));
    while (ice_is_space(*at))
        at++;
    return name->len && *at == '=' ? at + 1 : NULL;
}

static ice_rc set_option(ice_ctx *ctx, ice_arena *arena, ice_slice name, const char *value, const char **decimal,
                         ice_arguments *out)
{
    const struct {
        const char *name, **value;
    } options[] = { { "snapshot", &out->snapshot }, { "ref", &out->ref },   { "as_of", &out->as_of },
                    { "catalog", &out->catalog },   { "like", &out->like }, { "decimal", decimal } };
    for (size_t i = 0; i < ICE_COUNT(options); i++) {
        if (!ice_slice_equal_nocase(name, ice_slice_text(options[i].name)))
            continue;
        if (*options[i].value)
            return ice_fail(ctx, ICE_INVALID, "the option %s is given twice", options[i].name);
        return unquote(ctx, arena, ice_slice_text(value), options[i].value);
    }
    return ice_fail(ctx, ICE_INVALID,
                    "unknown option '%.*s': the options are snapshot, ref, as_of, decimal, catalog and like; "
                    "a table property is written in quotes, as 'key'='value'",
                    ICE_SLICE_ARGS(name));
}

static ice_rc check_options(ice_ctx *ctx, const char *decimal, ice_arguments *out)
{
    if (!*out->location)
        return ice_fail(ctx, ICE_INVALID, "the location is empty");
    if (!!out->snapshot + !!out->ref + !!out->as_of > 1)
        return ice_fail(ctx, ICE_INVALID, "give only one of snapshot, ref and as_of");
    out->decimal_text = decimal && ice_equal_nocase(decimal, "text");
    if (decimal && !out->decimal_text && !ice_equal_nocase(decimal, "real"))
        return ice_fail(ctx, ICE_INVALID, "decimal is text or real, not '%s'", decimal);
    return ICE_OK;
}

ice_rc ice_arguments_parse(ice_ctx *ctx, ice_arena *arena, int count, const char *const *arguments, ice_arguments *out)
{
    ice_slice name;
    *out = (ice_arguments){ 0 };
    if (count < 1 || split_option(arguments[0], &name))
        return ice_fail(ctx, ICE_INVALID, "the first argument is the table's location: USING iceberg('path/to/table')");
    const char *decimal = NULL;
    ice_buf definition = { 0 };
    ice_rc rc = unquote(ctx, arena, ice_slice_text(arguments[0]), &out->location);
    for (int i = 1; i < count && !rc; i++) {
        const char *value = split_option(arguments[i], &name);
        if (value)
            rc = set_option(ctx, arena, name, value, &decimal, out);
        else
            ice_buf_format(ctx, &definition, "%s%s", definition.len ? ", " : "", arguments[i]);
    }
    if (!rc)
        rc = ice_buf_check(ctx, &definition);
    if (!rc && definition.len && !(out->definition = ice_arena_slice_dup(ctx, arena, ice_buf_slice(&definition))))
        rc = ICE_NOMEM;
    ice_buf_free(&definition);
    return rc ? rc : check_options(ctx, decimal, out);
}
