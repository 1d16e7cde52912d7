#include "tui/terminal.h"

#include "base/clock.h"
#include "base/files.h"
#include "run/sweep.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

static const double escape_seconds = 0.02; /* how long the rest of a key's bytes may lag */
static const double paste_seconds = 2;     /* and those of a paste */
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGQUIT};
static const int loop_signals[] = {SIGWINCH, SIGHUP, SIGTERM, SIGINT, SIGTSTP, SIGCONT};

#define MOUSE_ON "\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1002l\033[?1006l"
#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"

static struct {
    SCREEN *screen;
    struct termios modes; /* as they were found */
    char reset[256];      /* what a crash sends, prepared since a handler may not call curses */
    struct sigaction earlier[LATHE_COUNT(fatal_signals)];
    atomic_bool taken;
    atomic_uint signals; /* a bit for each that has come */
    int pipe[2];
    bool unicode, colour, mouse, ansi;
    bool rich, direct; /* it has 256 colours and pairs to spare; it takes any 0xRRGGBB */
    int last_pair;
    lathe_buffer input;
    double input_time;
} terminal;

static void send_control(const char *text) {
    if (terminal.ansi)
        lathe_write_all(STDOUT_FILENO, text, strlen(text));
}

/* Safe in a signal handler. */
static void rescue(void) {
    if (!atomic_exchange(&terminal.taken, false))
        return;
    send_control(MOUSE_OFF PASTE_OFF);
    lathe_write_all(STDOUT_FILENO, terminal.reset, strlen(terminal.reset));
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
}

static void on_fatal_signal(int number) {
    rescue();
    for (size_t i = 0; i < LATHE_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.earlier[i], NULL);
    raise(number);
}

void lathe_terminal_wake(void *unused) {
    (void)unused;
    int saved = errno;
    lathe_write_all(terminal.pipe[1], "", 1); /* a full pipe wakes the loop as well */
    errno = saved;
}

static void on_signal(int number) {
    atomic_fetch_or(&terminal.signals, 1U << number);
    lathe_terminal_wake(NULL);
}

static void handle(int number, void (*handler)(int), struct sigaction *earlier) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    sigaction(number, &action, earlier);
}

/* Curses leaves alone the signals that already have a handler. */
static void take_signals(void) {
    static char spare_stack[1 << 16]; /* so that a stack overflow is rescued too */
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (size_t i = 0; i < LATHE_COUNT(loop_signals); i++)
        handle(loop_signals[i], on_signal, NULL);
    for (size_t i = 0; i < LATHE_COUNT(fatal_signals); i++)
        handle(fatal_signals[i], on_fatal_signal, &terminal.earlier[i]);
    atexit(rescue);
}

static const char *capability(const char *name) {
    const char *text = tigetstr(name);
    return text && (intptr_t)text != -1 ? text : "";
}

static void choose_colours(void) {
    const char *refusal = getenv("NO_COLOR");
    terminal.colour = !(refusal && *refusal) && has_colors() && start_color() == OK &&
                      use_default_colors() == OK && COLOR_PAIRS > LATHE_INK_COUNT;
    int colours = COLORS >= 256 ? 256 : COLORS >= 16 ? 16 : 8;
    terminal.rich = terminal.colour && colours == 256 && COLOR_PAIRS >= 4096;
    terminal.direct = COLORS >= 1 << 24;
    for (int ink = 1; terminal.colour && ink < LATHE_INK_COUNT; ink++) {
        int colour = lathe_ink_colour(ink, colours);
        init_extended_pair(ink, terminal.direct ? (int)lathe_palette_colour(colour) : colour, -1);
    }
}

static int paint_number(uint32_t paint) {
    return terminal.direct ? (int)paint : lathe_palette_nearest(paint);
}

/* Curses hands out pairs past those of the roles. */
static int pair_of(int32_t ink) {
    uint32_t glyph, ground;
    if (!lathe_ink_paints(ink, &glyph, &ground))
        return terminal.colour ? ink : 0;
    int pair = terminal.rich ? alloc_pair(paint_number(glyph), paint_number(ground)) : 0;
    terminal.last_pair = pair > terminal.last_pair ? pair : terminal.last_pair;
    return pair > 0 ? pair : 0;
}

static void follow_size(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    lathe_terminal_repaint();
}

static void take_over(void) {
    atomic_store(&terminal.taken, true);
    send_control(PASTE_ON);
    if (terminal.mouse)
        send_control(MOUSE_ON);
    follow_size();
}

static bool is_unicode(void) {
    return lathe_same(nl_langinfo(CODESET), "UTF-8");
}

static bool can_draw_on(const char *name) {
    int found;
    if (!name || !*name || setupterm(name, STDOUT_FILENO, &found) != OK)
        return false;
    bool moves_cursor = *capability("cup");
    del_curterm(cur_term);
    return moves_cursor;
}

/* The tarball carries descriptions of common terminals, for a system that lacks the user's. */
static bool add_carried_terminals(void) {
    char *program = lathe_own_program(), *bin = lathe_path_parent(program);
    char *folder = lathe_path_join(bin, "../lib/lathe/terminfo");
    bool added = lathe_is_folder(folder) && setenv("TERMINFO_DIRS", folder, 1) == 0;
    free(folder);
    free(bin);
    free(program);
    return added;
}

bool lathe_terminal_open(bool want_unicode, lathe_error *error) {
    const char *advice = "`lathe run TASK` works without one", *name = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.modes) != 0)
        return lathe_refuse(error, "the workbench needs a terminal; %s", advice);
    if (pipe2(terminal.pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return lathe_fail_errno(error, LATHE_FAILED, "cannot make a pipe");
    setlocale(LC_CTYPE, "");
    if (want_unicode && !is_unicode())
        setlocale(LC_CTYPE, "C.UTF-8");
    terminal.unicode = is_unicode();
    take_signals();
    bool known = can_draw_on(name) || (add_carried_terminals() && can_draw_on(name));
    terminal.screen = known ? newterm(NULL, stdout, stdin) : NULL;
    if (!terminal.screen)
        return lathe_refuse(error, "the workbench cannot draw on a terminal of type '%s'; %s",
                            name ? name : "", advice);
    terminal.ansi = lathe_starts_with(capability("cup"), "\033[");
    snprintf(terminal.reset, sizeof terminal.reset, "%s%s%s%s", terminal.ansi ? "\033[m" : "",
             capability("cnorm"), capability("rmcup"), "\r\n");
    raw();
    noecho();
    nonl();
    typeahead(-1);
    choose_colours();
    take_over();
    return true;
}

bool lathe_terminal_open_unseen(lathe_error *error) {
    if (pipe2(terminal.pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return lathe_fail_errno(error, LATHE_FAILED, "cannot make a pipe");
    terminal.unicode = true;
    handle(SIGINT, on_signal, NULL);
    handle(SIGTERM, on_signal, NULL);
    return true;
}

static void give_back(void) {
    if (atomic_exchange(&terminal.taken, false)) {
        send_control(MOUSE_OFF PASTE_OFF);
        endwin();
    }
}

void lathe_terminal_close(void) {
    give_back();
    lathe_buffer_free(&terminal.input);
}

void lathe_terminal_abandon(void) {
    lathe_terminal_close();
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0)
        return;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    close(nothing);
}

bool lathe_terminal_has_unicode(void) {
    return terminal.unicode;
}

lathe_cells lathe_terminal_cells(lathe_glyphs glyphs) {
    lathe_cells cells = lathe_cells_new(COLS, LINES, glyphs, terminal.colour);
    cells.rich = terminal.rich;
    return cells;
}

static attr_t attributes_of(lathe_cell cell) {
    return (cell.attributes & LATHE_BOLD ? A_BOLD : 0) | (cell.attributes & LATHE_DIM ? A_DIM : 0) |
           (cell.attributes & LATHE_REVERSE ? A_REVERSE : 0) |
           (cell.attributes & LATHE_UNDERLINE ? A_UNDERLINE : 0);
}

void lathe_terminal_show(const lathe_cells *cells, int caret_x, int caret_y) {
    /* Out of pairs, curses would reuse those of the roles. */
    if (terminal.last_pair && terminal.last_pair + cells->width * cells->height >= COLOR_PAIRS) {
        reset_color_pairs();
        choose_colours();
        terminal.last_pair = 0;
    }
    erase();
    for (int y = 0; y < cells->height; y++)
        for (int x = 0; x < cells->width; x++) {
            lathe_cell cell = cells->cells[y * cells->width + x];
            if (!cell.glyph ||
                (cell.glyph == ' ' && !cell.attributes && cell.ink < LATHE_INK_COUNT))
                continue;
            wchar_t text[] = {terminal.unicode || cell.glyph < 0x80 ? cell.glyph : '?', 0};
            cchar_t glyph;
            int pair = pair_of(cell.ink);
            setcchar(&glyph, text, attributes_of(cell), 0, &pair);
            mvadd_wch(y, x, &glyph);
        }
    bool caret = caret_x >= 0 && move(caret_y, caret_x) == OK;
    leaveok(stdscr, !caret);
    refresh();
    curs_set(caret);
}

void lathe_terminal_repaint(void) {
    clearok(curscr, TRUE);
}

void lathe_terminal_suspend(void) {
    give_back();
    handle(SIGTSTP, SIG_DFL, NULL);
    kill(0, SIGTSTP); /* the whole job, as the terminal would: `make run` is in it too */
    handle(SIGTSTP, on_signal, NULL);
    reset_prog_mode();
    take_over();
}

void lathe_terminal_mouse(bool on) {
    terminal.mouse = on;
    send_control(on ? MOUSE_ON : MOUSE_OFF);
}

void lathe_terminal_copy(const char *text) {
    size_t size = sodium_base64_encoded_len(strlen(text), sodium_base64_VARIANT_ORIGINAL);
    char *encoded = lathe_alloc(size, 1);
    sodium_bin2base64(encoded, size, (const unsigned char *)text, strlen(text),
                      sodium_base64_VARIANT_ORIGINAL);
    char *request = lathe_format("\033]52;c;%s\a", encoded);
    send_control(request);
    free(request);
    free(encoded);
}

/* False at the end of input. */
static bool read_input(void) {
    char bytes[4096];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size <= 0)
        return size < 0 && (errno == EINTR || errno == EAGAIN);
    lathe_buffer_bytes(&terminal.input, bytes, (size_t)size);
    terminal.input_time = lathe_clock();
    return true;
}

lathe_terminal_news lathe_terminal_wait(double seconds) {
    bool taken = atomic_load(&terminal.taken);
    if (terminal.input.length)
        seconds = fmin(seconds, escape_seconds);
    struct pollfd sources[] = {{.fd = terminal.pipe[0], .events = POLLIN},
                               {.fd = taken ? STDIN_FILENO : -1, .events = POLLIN}};
    poll(sources, LATHE_COUNT(sources), (int)ceil(fmax(0, fmin(seconds, 3600)) * 1000));
    for (char spent[256]; read(terminal.pipe[0], spent, sizeof spent) > 0;) {
    }
    unsigned signals = atomic_exchange(&terminal.signals, 0);
    lathe_terminal_news news = {
        .resized = signals & (1U << SIGWINCH | 1U << SIGCONT | 1U << SIGTSTP),
        .hung_up = (signals & 1U << SIGHUP) || (sources[1].revents && !read_input()),
        .terminated = signals & (1U << SIGTERM | 1U << SIGINT)};
    if (taken && (signals & 1U << SIGTSTP))
        lathe_terminal_suspend();
    if (taken && news.resized && !news.hung_up) {
        reset_prog_mode(); /* a shell may have had the terminal in between */
        follow_size();
    }
    return news;
}

bool lathe_terminal_key(lathe_press *key) {
    double waited = lathe_clock() - terminal.input_time;
    if (waited > paste_seconds && lathe_key_is_pasting(&terminal.input))
        lathe_buffer_add(&terminal.input, "\033[201~");
    return lathe_key_decode(&terminal.input, waited >= escape_seconds, key);
}
