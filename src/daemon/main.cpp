#include <cstdlib>
#include <exception>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/program_start.hpp"
#include "daemon/arguments.hpp"
#include "launch/signals.hpp"
#include "service/daemon/daemon.hpp"
#include "service/daemon/say.hpp"

namespace gputally {
namespace {

using service::daemon::say;

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

int print(const std::string& text) {
  write_file("-", text);
  return 0;
}

/// The daemon takes its signals only once it is up, and a mount or a driver can hang before that.
void obey_signals_until(const std::stop_token& is_up) {
  constexpr double kLookS = 0.01;
  while (!is_up.stop_requested()) {
    if (const auto signal = launch::take_signal(launch::signal_set({SIGINT, SIGTERM}), kLookS))
      launch::suffer(signal->si_signo);
  }
}

int serve(service::daemon::Options options) {
  service::daemon::prepare_process();
  std::optional<std::jthread> while_starting(std::in_place, obey_signals_until);
  static service::daemon::Daemon daemon(std::move(options));
  while_starting.reset();
  if (daemon.run()) return 0;
  say("a setting could not be restored, and stays in the journal\n"
      "Start the daemon again, or run `gputally restore`.");
  return kFailed;
}

int run_daemon_command(int argc, char** argv) {
  prepare_program();
  try {
    DaemonCommand command = parse_daemon_arguments(argc, argv);
    if (const auto* text = std::get_if<std::string>(&command)) return print(*text);
    if (const auto* order = std::get_if<TokenOrder>(&command))
      return print(service::SigningKey::from_file(order->signing_key_path).issue(order->claims) +
                   '\n');
    if (const auto* write_manual = std::get_if<std::function<void()>>(&command)) {
      (*write_manual)();
      return 0;
    }
    return serve(std::get<service::daemon::Options>(std::move(command)));
  } catch (const Error& error) {
    say(error.what() + ('\n' + error.remedy()));
    return dynamic_cast<const UsageError*>(&error) == nullptr ? kFailed : kBadUsage;
  } catch (const std::exception& error) {
    say(error.what());
    return kFailed;
  }
}

}  // namespace
}  // namespace gputally

/// Without destructors, which would wait for any thread that hangs in a driver.
int main(int argc, char** argv) { std::_Exit(gputally::run_daemon_command(argc, argv)); }
