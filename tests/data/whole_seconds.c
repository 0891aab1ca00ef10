// Preloaded into a program, this makes every disk look like one that keeps whole seconds.
// Mounting such a disk takes more rights than a test has.

#define _GNU_SOURCE
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
    int result = syscall(SYS_statx, folder, path, flags, mask, found);
    if (result == 0) {
        found->stx_mtime.tv_nsec = 0;
        found->stx_ctime.tv_nsec = 0;
    }
    return result;
}
