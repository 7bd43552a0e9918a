#include <cstdlib>
#include <exception>
#include <utility>

#include <unistd.h>

#include "base/error.hpp"
#include "daemon/arguments.hpp"
#include "launch/descriptor.hpp"
#include "service/daemon/daemon.hpp"

namespace gputally {
namespace {

using service::daemon::say;

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

int print(const std::string& text) { return launch::write_all(STDOUT_FILENO, text) ? 0 : kFailed; }

int serve(service::daemon::Options options) {
  service::daemon::prepare_process();
  static service::daemon::Daemon daemon(std::move(options));
  if (daemon.run()) return 0;
  say("a setting could not be restored, and stays in the journal\n"
      "Start the daemon again, or run `gputally restore`.");
  return kFailed;
}

int run_daemon_command(int argc, char** argv) {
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
