/* meta/draft.c: see draft.h. */
#include "meta/draft.h"

#include "base/map.h"

json_t *ice_draft_edit(ice_draft *draft, const char *key, json_type type)
{
    json_t *value = json_object_get(draft->document, key);
    bool usable = value && json_typeof(value) == type;
    if (usable && !(draft->base && value == json_object_get(draft->base->document, key)))
        return value;
    json_t *copy = type == JSON_ARRAY ? json_array() : json_object();
    if (usable && (type == JSON_ARRAY ? json_array_extend(copy, value) : json_object_update(copy, value))) {
        json_decref(copy);
        copy = NULL;
    }
    return ice_json_set(draft->ctx, draft->document, key, copy) ? NULL : copy;
}

int64_t ice_draft_int(const ice_draft *draft, const char *key)
{
    return ice_json_int(json_object_get(draft->document, key));
}

ice_rc ice_draft_set_int(ice_draft *draft, const char *key, int64_t value)
{
    return ice_json_set(draft->ctx, draft->document, key, json_integer(value));
}

json_t *ice_draft_find(const ice_draft *draft, const char *list_key, const char *id_key, int64_t id)
{
    const json_t *list = json_object_get(draft->document, list_key);
    for (size_t i = json_array_size(list); i-- > 0;)
        if (ice_json_int(json_object_get(json_array_get(list, i), id_key)) == id)
            return json_array_get(list, i);
    return NULL;
}

ice_rc ice_draft_remove(ice_draft *draft, const char *list_key, const char *id_key, const json_t *ids)
{
    const json_t *list = json_object_get(draft->document, list_key);
    if (!json_array_size(list))
        return ICE_OK;
    ice_map doomed = { 0 };
    ice_rc rc = ICE_OK;
    for (size_t i = 0; !rc && i < json_array_size(ids); i++) {
        ice_map_entry *entry;
        int64_t id = ice_json_int(json_array_get(ids, i));
        rc = id == ICE_ABSENT ? ice_fail(draft->ctx, ICE_INVALID, "an id is not an integer")
                              : ice_map_put(draft->ctx, &doomed, ice_slice_of(&id, sizeof id), &entry);
    }
    json_t *kept = json_array();
    for (size_t i = 0; !rc && i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        int64_t id = ice_json_int(json_object_get(item, id_key));
        if (!ice_map_find(&doomed, ice_slice_of(&id, sizeof id)))
            rc = ice_json_append(draft->ctx, kept, json_incref(item));
    }
    if (!rc)
        rc = ice_json_set(draft->ctx, draft->document, list_key, json_incref(kept));
    json_decref(kept);
    ice_map_free(&doomed);
    return rc;
}
