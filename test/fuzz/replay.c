/* fuzz/replay.c: runs a target on the files named, without libFuzzer. */
#include "test/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The buffer is exact, so that a sanitizer sees a read past its end. */
static bool replay(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) ? NULL : fopen(path, "rb");
    uint8_t *data = file ? malloc(status.st_size) : NULL;
    bool whole = data && fread(data, status.st_size, 1, file) == 1;
    printf("%s\n", path);
    fflush(stdout);
    if (whole)
        LLVMFuzzerTestOneInput(data, status.st_size);
    free(data);
    if (file)
        fclose(file);
    return whole;
}

/* Seeds that are all refused would exercise nothing. */
int main(int count, char **paths)
{
    for (int i = 1; i < count; i++)
        if (!replay(paths[i]))
            return 1;
    printf("%d inputs, %zu accepted\n", count - 1, fuzz_accepted);
    return !fuzz_accepted;
}
