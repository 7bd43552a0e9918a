#pragma once

#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/watch/outputs.hpp"

namespace gputally::watch {

/// Standard output, the keyboard and the process's signals, while it lives. There can be only one.
///
/// INT, TERM and HUP ask for the end. Any other signal does as it would, once the terminal is as it
/// was found.
class Console {
 public:
  enum class Event : std::uint8_t {
    kNone,
    kRedraw,
    kEnd,  ///< By a signal, by `q`, or because nobody reads the output.
  };

  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// Whether standard output is a terminal that can be drawn on.
  static bool can_draw();
  static Viewport viewport();

  /// For `wait_s` at most.
  Event wait(double wait_s);
  /// A reader that has gone is an `Event::kEnd`. So is any other failure, which `fault` then tells.
  void write(std::string_view text);
  /// Takes over the screen, unless the process is in the background.
  void draw(const std::vector<std::string>& lines);
  void restore_screen();

  /// An `errno`, or 0.
  [[nodiscard]] int fault() const { return fault_; }

 private:
  void handle(int signal, void (*handler)(int));
  void read_keys();

  std::vector<std::pair<int, struct sigaction>> handlers_before_;
  bool has_written_ = false;
  bool is_closed_ = false;
  bool has_quit_ = false;
  int fault_ = 0;
};

}  // namespace gputally::watch
