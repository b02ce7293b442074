/* fuzz/replay.c: runs a target on the files named, without libFuzzer.
 *
 *   fuzz_replay [-f] file ...
 *
 * -f runs each file again for every step that can fail, failing it alone and then with all that follow. */
#include "test/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static size_t steps, first_failing, last_failing, faults;

static bool fails(void *unused, ice_fault_point point)
{
    (void)unused, (void)point;
    size_t step = steps++;
    return step >= first_failing && step <= last_failing;
}

static void sweep(const uint8_t *data, size_t size)
{
    size_t accepted = fuzz_accepted;
    fuzz_fault = fails;
    for (size_t run = 0; !run || steps > first_failing; run++, faults++) {
        steps = 0;
        first_failing = run / 2;
        last_failing = run % 2 ? SIZE_MAX : first_failing;
        LLVMFuzzerTestOneInput(data, size);
    }
    fuzz_fault = NULL;
    fuzz_accepted = accepted;
}

/* The buffer is exact, so that a sanitizer sees a read past its end. */
static bool replay(const char *path, bool with_faults)
{
    struct stat status;
    FILE *file = stat(path, &status) ? NULL : fopen(path, "rb");
    uint8_t *data = file ? malloc(status.st_size) : NULL;
    bool whole = data && fread(data, status.st_size, 1, file) == 1;
    printf("%s\n", path);
    fflush(stdout);
    if (whole)
        LLVMFuzzerTestOneInput(data, status.st_size);
    if (whole && with_faults)
        sweep(data, status.st_size);
    free(data);
    if (file)
        fclose(file);
    return whole;
}

/* Seeds that are all refused would exercise nothing. */
int main(int count, char **paths)
{
    bool with_faults = count > 1 && !strcmp(paths[1], "-f");
    for (int i = 1 + with_faults; i < count; i++)
        if (!replay(paths[i], with_faults))
            return 1;
    printf("%d inputs, %zu accepted, %zu faults\n", count - 1 - with_faults, fuzz_accepted, faults);
    return !fuzz_accepted;
}
