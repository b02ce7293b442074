/* fault/crash.c: what a crash would leave before each system call that changes the disk, and after the last.
 *
 *   fault_crash [scenario ...]
 *
 * Each image of the disk has to hold the old table or the new, only the new once the statement has returned, and a
 * table that takes the next commit. */
#include "test/fault/disk.h"
#include "test/fault/scenario.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_IMAGES = 1024, NAME_BYTES = 32 };

static struct {
    char *listing; /* equal listings are equal images */
    size_t step;
    disk_loss loss;
    bool acknowledged;
} images[MOST_IMAGES];

static size_t image_count, step_count;

static void name_image(size_t index, char name[NAME_BYTES])
{
    snprintf(name, NAME_BYTES, "image-%zu", index);
}

static void take_image(disk_loss loss, bool acknowledged)
{
    disk_image(WORK, "image", loss);
    char *listing = tree_listing("image"), name[NAME_BYTES];
    size_t index = 0;
    while (index < image_count && strcmp(images[index].listing, listing) != 0)
        index++;
    name_image(index, name);
    if (index == MOST_IMAGES || (index == image_count && rename("image", name)))
        give_up("cannot keep %s", name);
    if (index < image_count)
        free(images[index].listing);
    else
        image_count++;
    images[index].listing = listing;
    images[index].step = step_count;
    images[index].loss = loss;
    images[index].acknowledged = acknowledged;
}

static int take_images(bool changes_disk)
{
    for (disk_loss loss = 0; changes_disk && loss < LOSS_COUNT; loss++)
        take_image(loss, false);
    step_count += changes_disk;
    return 0;
}

static void run_action(const scenario *work, const outcome *wanted)
{
    sqlite3 *db = scenario_begin(work, wanted);
    image_count = 0;
    disk_settle();
    disk_before_call = take_images;
    must_run(db, work->action);
    disk_before_call = NULL;
    for (disk_loss loss = 0; loss < LOSS_COUNT; loss++)
        take_image(loss, true);
    sqlite3_close(db);
}

/* The old table is taken through the action again, and the new one through another commit. */
static bool takes_a_commit(const scenario *work, const outcome *wanted, bool is_old)
{
    static const char next[] = "SELECT iceberg_alter('t', 'SET TBLPROPERTIES (''next''=''1'')')";
    text rows = { 0 };
    sqlite3 *db = rig_open(true);
    must_run(db, is_old ? work->open : scenario_probe(work));
    bool done = run_script(db, is_old ? work->action : next, &rows) == SQLITE_OK;
    sqlite3_close(db);
    char *table = describe_table(work);
    done = done && (is_old ? !strcmp(table, wanted->new_table) : strstr(table, ":next|") != NULL);
    free(table);
    free(rows.bytes);
    return done;
}

static bool check_image(const scenario *work, const outcome *wanted, size_t index)
{
    char name[NAME_BYTES];
    name_image(index, name);
    tree_remove(WORK);
    if (rename(name, WORK))
        give_up("cannot restore %s", name);
    char *table = describe_table(work);
    bool is_old = !strcmp(table, wanted->old_table), is_new = !strcmp(table, wanted->new_table);
    const char *fault = !is_old && !is_new                      ? "neither old nor new"
                        : is_old && images[index].acknowledged  ? "the commit was lost"
                        : !takes_a_commit(work, wanted, is_old) ? "the next commit went wrong"
                                                                : NULL;
    if (fault)
        printf("%s: step %zu, loss %d: %s\n%s%s\n", work->name, images[index].step, images[index].loss, fault,
               images[index].listing, table);
    free(table);
    free(images[index].listing);
    return !fault;
}

int main(int count, char **arguments)
{
    size_t checked = 0, failed = 0;
    rig_start();
    for (const scenario *each = scenarios; each < scenarios + scenario_count; each++) {
        if (!each->build || !scenario_is_chosen(each, count - 1, arguments + 1))
            continue;
        outcome wanted = scenario_rehearse(each);
        run_action(each, &wanted);
        for (size_t i = 0; i < image_count; i++, checked++)
            failed += !check_image(each, &wanted, i);
        outcome_free(&wanted);
    }
    rig_finish();
    printf("%zu crash points, %zu different images, %zu failed\n", step_count, checked, failed);
    return failed || !checked;
}
