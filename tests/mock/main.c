/* Usage: lathe-mock SCRIPT LOG
 * Serves a script (tests/support/mock_server.h), prints its address, and logs each request. It ends
 * with the process that started it. */
#include "base/clock.h"
#include "support/mock_server.h"

#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: lathe-mock SCRIPT LOG\n", stderr);
        return 2;
    }
    pid_t parent = getppid();
    mock_server *server = mock_start(argv[1]);
    mock_log_to(server, argv[2]);
    puts(mock_url(server));
    fflush(stdout);
    while (getppid() == parent)
        lathe_sleep(0.1);
    mock_stop(server);
    return 0;
}
