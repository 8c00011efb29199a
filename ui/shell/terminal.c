#include "ui/shell/terminal.h"

#include "ui/shell/glyphs.h"
#include "ui/shell/input.h"
#include "ui/shell/theme.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#define MOUSE_OFF "\033[?1006;1000l"

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                    SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGABRT, SIGSEGV,
                                    SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};

// There is one terminal, and signal handlers must reach it.
static struct {
    SCREEN *screen;
    FILE *in, *out;
    int wake_fd, null_fd;
    struct termios modes;           // as they were before curses
    char restore_sequence[256];     // what endwin() would send, since a signal handler cannot call curses
    struct sigaction earlier[NSIG]; // the handlers before ours
    atomic_bool is_taken, was_resized, must_suspend;
    int cursor_x, cursor_y; // of the text cursor in this frame; x is -1 if it is hidden
} terminal;

// Restores the terminal with only the calls that a signal handler may make.
static void restore_in_emergency(void)
{
    if (!terminal.is_taken)
        return;

    int out = fileno(terminal.out);
    int tty = dup(out);
    // The UI thread may still be drawing, so send its output elsewhere.
    dup2(terminal.null_fd, out);
    if (write(tty, terminal.restore_sequence, strlen(terminal.restore_sequence)) >= 0)
        tcsetattr(tty, TCSAFLUSH, &terminal.modes);
    close(tty);
}

static void on_fatal_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    restore_in_emergency();
    sigaction(number, &terminal.earlier[number], NULL);

    // A memory fault happens again when the handler returns, and then keeps its address.
    bool is_fault = (number == SIGSEGV || number == SIGBUS) && info->si_code > 0;
    if (!is_fault)
        raise(number);
}

// Handles SIGTSTP and SIGWINCH, by leaving the work to terminal_wait().
static void on_deferred_signal(int number)
{
    int saved = errno;
    if (number == SIGTSTP)
        terminal.must_suspend = true;
    else
        terminal.was_resized = true;
    terminal_wake();
    errno = saved;
}

static void catch_signal(int number, const struct sigaction *action)
{
    sigaction(number, NULL, &terminal.earlier[number]);
    if (terminal.earlier[number].sa_handler != SIG_IGN)
        sigaction(number, action, NULL);
}

// Call this before starting curses, which then leaves these signals alone.
static void catch_signals(void)
{
    // A stack overflow leaves no room for a handler on the normal stack.
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);

    struct sigaction fatal = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        catch_signal(fatal_signals[i], &fatal);

    struct sigaction deferred = {.sa_handler = on_deferred_signal, .sa_flags = SA_RESTART};
    catch_signal(SIGWINCH, &deferred);
    catch_signal(SIGTSTP, &deferred);
}

static void release_signals(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.earlier[fatal_signals[i]], NULL);
    sigaction(SIGWINCH, &terminal.earlier[SIGWINCH], NULL);
    sigaction(SIGTSTP, &terminal.earlier[SIGTSTP], NULL);
}

static void prepare_restore_sequence(void)
{
    static const char *const capabilities[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    g_strlcpy(terminal.restore_sequence, has_mouse() ? MOUSE_OFF : "", sizeof terminal.restore_sequence);
    for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        if (!sequence)
            continue;

        // "$<" starts a delay, which only curses can read.
        g_autofree char *bare = g_strndup(sequence, strcspn(sequence, "$"));
        g_strlcat(terminal.restore_sequence, bare, sizeof terminal.restore_sequence);
    }
}

static FILE *open_copy(int descriptor, const char *mode)
{
    int copy = dup(descriptor);
    return copy < 0 ? NULL : fdopen(copy, mode);
}

static bool open_files(GError **error)
{
    terminal.in = isatty(STDIN_FILENO) ? open_copy(STDIN_FILENO, "r") : fopen("/dev/tty", "re");
    if (!terminal.in)
        return error_fail(error, "cannot read keys from the terminal: %s", g_strerror(errno));

    terminal.out = open_copy(STDOUT_FILENO, "w");
    terminal.wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    terminal.null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (!terminal.out || terminal.wake_fd < 0 || tcgetattr(fileno(terminal.out), &terminal.modes) < 0)
        return error_fail(error, "cannot use the terminal: %s", g_strerror(errno));
    return true;
}

static bool check_terminal_type(GError **error)
{
    int status;
    bool is_known = setupterm(NULL, STDOUT_FILENO, &status) == OK;
    bool can_draw = is_known && tigetstr("cup");
    if (is_known)
        del_curterm(cur_term);

    if (!can_draw)
        return error_fail(
            error, "cannot draw on a terminal of type '%s'; set TERM, or use a subcommand such as 'info'",
            g_getenv("TERM") ? g_getenv("TERM") : "");
    return true;
}

bool terminal_open(GError **error)
{
    setlocale(LC_CTYPE, "");
    if (!check_terminal_type(error) || !open_files(error))
        return false;

    catch_signals();
    terminal.screen = newterm(NULL, terminal.out, terminal.in);
    if (!terminal.screen) {
        terminal_close();
        return error_fail(error, "cannot set up the terminal");
    }

    input_start();
    prepare_restore_sequence();
    terminal.is_taken = true;
    atexit(restore_in_emergency);

    theme_start();
    glyphs_start();
    return true;
}

void terminal_close(void)
{
    if (terminal.screen) {
        endwin();
        delscreen(g_steal_pointer(&terminal.screen));
    }

    terminal.is_taken = false;
    release_signals();
    fclose(terminal.in);
    fclose(terminal.out);
    close(terminal.null_fd);
}

static void adopt_size(void)
{
    struct winsize size;
    if (ioctl(fileno(terminal.out), TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
        resize_term(size.ws_row, size.ws_col);
    terminal_invalidate();
}

void terminal_suspend(void)
{
    endwin();
    terminal.is_taken = false;

    struct sigaction ours;
    sigaction(SIGTSTP, &terminal.earlier[SIGTSTP], &ours);
    kill(0, SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);

    doupdate();
    terminal.is_taken = true;
    adopt_size();
}

bool terminal_wait(int timeout_ms)
{
    struct pollfd sources[] = {{.fd = fileno(terminal.in), .events = POLLIN},
                               {.fd = terminal.wake_fd, .events = POLLIN}};
    poll(sources, G_N_ELEMENTS(sources), timeout_ms);
    eventfd_t wakes;
    eventfd_read(terminal.wake_fd, &wakes);

    if (atomic_exchange(&terminal.must_suspend, false))
        terminal_suspend();
    if (atomic_exchange(&terminal.was_resized, false))
        adopt_size();
    return !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

void terminal_wake(void)
{
    eventfd_write(terminal.wake_fd, 1);
}

Rect terminal_begin_frame(void)
{
    erase();
    terminal.cursor_x = -1;
    return (Rect){.width = COLS, .height = LINES};
}

void terminal_place_cursor(int x, int y)
{
    terminal.cursor_x = x;
    terminal.cursor_y = y;
}

void terminal_show_frame(void)
{
    bool has_cursor = terminal.cursor_x >= 0;
    move(has_cursor ? terminal.cursor_y : LINES - 1, has_cursor ? terminal.cursor_x : 0);
    curs_set(has_cursor);
    refresh();
}

void terminal_invalidate(void)
{
    clearok(curscr, true);
}

void terminal_set_title(const char *title)
{
    fprintf(terminal.out, "\033]2;%s\a", title);
    fflush(terminal.out);
}
