/* meta/draft.h: a metadata document while updates are applied to it. Private to core/meta.
 *
 * The draft is a shallow copy of its base. A list or an object is copied, again shallowly, when it is first edited, and
 * what lies inside is never edited: so versions share their snapshots, and keys that we do not know carry over. */
#ifndef ICE_META_DRAFT_H
#define ICE_META_DRAFT_H

#include "meta/change.h"

/* A list of things with ids, of which one is in force. */
typedef enum { ICE_SCHEMAS, ICE_SPECS, ICE_SORT_ORDERS, ICE_LAYOUT_KINDS } ice_layout_kind;

typedef struct {
    const char *noun;
    const char *list_key, *current_key; /* in the document */
    const char *item_key, *id_key;      /* in updates; the latter in items too */
    const char *add_action, *set_action;
    const char *requirement; /* that the one in force is still the same; its key is `current_key` */
} ice_layout_info;

extern const ice_layout_info ice_layouts[ICE_LAYOUT_KINDS];

/* In an update, the id of what the change added last. */
enum { ICE_LAST_ADDED = -1 };

typedef struct {
    ice_ctx *ctx;
    const ice_meta *base; /* NULL for a new table */
    json_t *document;
    ice_arena arena;
    int64_t now_ms;
    int64_t last_added[ICE_LAYOUT_KINDS]; /* ids, or ICE_ABSENT */
    int64_t main_since_ms;                /* ICE_ABSENT unless `main` was set */
    bool removed_snapshots;
} ice_draft;

/* The draft's own list or object under `key`, made if need be. NULL means ICE_NOMEM. */
ICE_CHECKED json_t *ice_draft_edit(ice_draft *draft, const char *key, json_type type);

/* ICE_ABSENT when there is none. */
int64_t ice_draft_int(const ice_draft *draft, const char *key);
ICE_CHECKED ice_rc ice_draft_set_int(ice_draft *draft, const char *key, int64_t value);

/* The item of a list whose `id_key` is `id`, or NULL. Looks at the newest first. */
json_t *ice_draft_find(const ice_draft *draft, const char *list_key, const char *id_key, int64_t id);

/* Drops the items of a list whose `id_key` is among `ids`, a JSON list. */
ICE_CHECKED ice_rc ice_draft_remove(ice_draft *draft, const char *list_key, const char *id_key, const json_t *ids);

/* The id that a schema, spec or sort order gets in a list of them: that of an equal one, else the next. */
ICE_CHECKED ice_rc ice_layout_id(ice_ctx *ctx, ice_layout_kind kind, const json_t *list, const json_t *item,
                                 int32_t *id, bool *is_new);

/* Updates. Each reads its arguments from `in`. */
ICE_CHECKED ice_rc ice_draft_add_layout(ice_draft *draft, ice_members *in, ice_layout_kind kind);
ICE_CHECKED ice_rc ice_draft_set_layout(ice_draft *draft, ice_members *in, ice_layout_kind kind);
ICE_CHECKED ice_rc ice_draft_add_snapshot(ice_draft *draft, ice_members *in);
ICE_CHECKED ice_rc ice_draft_remove_snapshots(ice_draft *draft, ice_members *in);
ICE_CHECKED ice_rc ice_draft_set_ref(ice_draft *draft, ice_members *in);
ICE_CHECKED ice_rc ice_draft_remove_ref(ice_draft *draft, ice_members *in);

/* Brings both logs up to date, after the last update. */
ICE_CHECKED ice_rc ice_draft_update_logs(ice_draft *draft, const char *base_path);

/* Whether the schema, spec and sort order in force go together, as far as they differ from those of `base`. */
ICE_CHECKED ice_rc ice_layout_check(ice_ctx *ctx, const ice_meta *base, const ice_meta *meta);

#endif
