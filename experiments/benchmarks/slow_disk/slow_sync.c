// For LD_PRELOAD: makes each fsync and fdatasync take SLOW_SYNC_MILLISECONDS longer.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int sync_slowly(long call, int descriptor) {
    const char *text = getenv("SLOW_SYNC_MILLISECONDS");
    long milliseconds = text ? strtol(text, NULL, 10) : 0;
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {
    }
    return (int)syscall(call, descriptor);
}

int fsync(int fd) {
    return sync_slowly(SYS_fsync, fd);
}

int fdatasync(int fildes) {
    return sync_slowly(SYS_fdatasync, fildes);
}
