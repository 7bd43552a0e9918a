#include "app/watch/console.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cmath>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "base/system.hpp"

namespace gputally::watch {
namespace {

/// The other screen, without a cursor and without wrapping; and back.
constexpr std::string_view kTakeScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kGiveScreen = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
/// `timeout` sends its signal twice at once. One that comes this much later insists.
constexpr double kInsistsAfterS = 1;
/// After the end is asked for, a reader that is stuck gets this long.
constexpr double kLastWriteS = 2;

/// All that signal handlers touch.
struct Shared {
  int wake = -1;
  std::atomic<double> end_asked_s = 0;
  std::atomic<bool> has_screen = false;
  std::atomic<bool> has_keyboard = false;
  termios keyboard_before{};
};
Shared shared;

void give_terminal_back() {
  if (shared.has_keyboard.exchange(false))
    tcsetattr(STDIN_FILENO, TCSANOW, &shared.keyboard_before);
  if (shared.has_screen.exchange(false))
    std::ignore = ::write(STDOUT_FILENO, kGiveScreen.data(), kGiveScreen.size());
}

void wake_up(int /*signal*/) {
  const int before = errno;
  eventfd_write(shared.wake, 1);
  errno = before;
}

/// Returns if the signal only stopped the process, or was dropped.
void give_way(int signal) {
  give_terminal_back();
  struct sigaction usual{};
  struct sigaction ours{};
  usual.sa_handler = SIG_DFL;
  sigaction(signal, &usual, &ours);
  std::ignore = raise(signal);
  sigaction(signal, &ours, nullptr);
  wake_up(signal);
}

void ask_for_end(int signal) {
  double asked_s = 0;
  const double now_s = monotonic_s();
  if (!shared.end_asked_s.compare_exchange_strong(asked_s, now_s) &&
      now_s - asked_s > kInsistsAfterS)
    give_way(signal);
  wake_up(signal);
}

/// A terminal that is not the process's own has no foreground to be out of.
bool is_in_background(int descriptor) {
  const pid_t group = tcgetpgrp(descriptor);
  return group > 0 && group != getpgrp();
}

void take_keyboard() {
  if (is_in_background(STDIN_FILENO) || tcgetattr(STDIN_FILENO, &shared.keyboard_before) != 0)
    return;
  termios single_keys = shared.keyboard_before;
  single_keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  single_keys.c_cc[VMIN] = single_keys.c_cc[VTIME] = 0;
  shared.has_keyboard = true;
  tcsetattr(STDIN_FILENO, TCSANOW, &single_keys);
}

}  // namespace

Console::Console() {
  shared.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) handle(signal, ask_for_end);
  for (const int signal : {SIGWINCH, SIGCONT}) handle(signal, wake_up);
  handle(SIGPIPE, SIG_IGN);
  for (const int signal :
       {SIGTSTP, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGUSR1, SIGSEGV, SIGUSR2,
        SIGALRM, SIGSTKFLT, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR, SIGSYS})
    handle(signal, give_way);
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) handle(signal, give_way);
}

Console::~Console() {
  give_terminal_back();
  for (const auto& [signal, before] : handlers_before_) sigaction(signal, &before, nullptr);
  close(shared.wake);
}

/// What `nohup` ignores, or a sanitizer handles, is left alone.
void Console::handle(int signal, void (*handler)(int)) {
  struct sigaction before{};
  if (sigaction(signal, nullptr, &before) != 0 || before.sa_handler != SIG_DFL) return;
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(signal, &action, nullptr);
  handlers_before_.emplace_back(signal, before);
}

bool Console::can_draw() {
  return isatty(STDOUT_FILENO) != 0 && environment_variable("TERM") != "dumb";
}

Viewport Console::viewport() {
  Viewport viewport{.terminal = terminal_at(STDOUT_FILENO)};
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0) viewport.rows = size.ws_row;
  return viewport;
}

Console::Event Console::wait(double wait_s) {
  const auto is_over = [this] { return is_closed_ || has_quit_ || shared.end_asked_s > 0; };
  if (is_over()) return Event::kEnd;
  std::array<pollfd, 3> waits{{{.fd = shared.wake, .events = POLLIN},
                               {.fd = shared.has_keyboard ? STDIN_FILENO : -1, .events = POLLIN},
                               {.fd = has_written_ ? STDOUT_FILENO : -1}}};
  const auto& [woken, keyboard, output] = waits;
  poll(waits.data(), waits.size(), static_cast<int>(std::ceil(std::max(wait_s, 0.0) * 1000)));
  if ((keyboard.revents & POLLIN) != 0) read_keys();
  is_closed_ = output.revents != 0 || (keyboard.revents & ~POLLIN) != 0;
  if (is_over()) return Event::kEnd;
  eventfd_t signals = 0;
  return eventfd_read(woken.fd, &signals) == 0 ? Event::kRedraw : Event::kNone;
}

void Console::read_keys() {
  std::array<char, 64> keys{};
  std::ignore = read(STDIN_FILENO, keys.data(), keys.size());
  has_quit_ = std::ranges::any_of(keys, [](char key) { return key == 'q' || key == 'Q'; });
}

void Console::write(std::string_view text) {
  has_written_ = true;
  double taken_s = monotonic_s();
  while (!text.empty() && !is_closed_) {
    // A pipe that can be written takes this much without blocking, so the end can always be asked.
    pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
    if (poll(&output, 1, 200) <= 0) {
      is_closed_ = shared.end_asked_s > 0 && monotonic_s() - taken_s > kLastWriteS;
      continue;
    }
    const ssize_t count =
        ::write(STDOUT_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (count >= 0) {
      text.remove_prefix(count);
      taken_s = monotonic_s();
    } else if (errno != EINTR && errno != EAGAIN) {
      is_closed_ = true;
      const bool has_gone = errno == EPIPE || (output.revents & POLLHUP) != 0;
      fault_ = has_gone ? 0 : errno;
    }
  }
}

void Console::draw(const std::vector<std::string>& lines) {
  if (is_in_background(STDOUT_FILENO)) return;
  std::string text;
  if (!shared.has_screen.exchange(true)) {
    take_keyboard();
    text = kTakeScreen;
  }
  // Clearing line by line does not flicker, and clearing first spares a full line's last cell.
  for (std::size_t row = 0; row < lines.size(); ++row)
    text += "\x1b[" + std::to_string(row + 1) + ";1H\x1b[2K" + lines[row];
  if (std::ssize(lines) < viewport().rows) text += "\r\n\x1b[J";
  write(text);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only a console takes the screen
void Console::restore_screen() { give_terminal_back(); }

}  // namespace gputally::watch
