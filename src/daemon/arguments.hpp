#pragma once

#include <functional>
#include <string>
#include <variant>

#include "service/daemon/options.hpp"
#include "service/http/tokens.hpp"

namespace gputally {

struct TokenOrder {
  std::string signing_key_path;
  service::Claims claims;
};

/// The text of `--help` or `--version`, a token to issue, a daemon to run, or a manual to write.
using DaemonCommand =
    std::variant<std::string, TokenOrder, service::daemon::Options, std::function<void()>>;

/// The flags are zeusd's, and some more. Throws `UsageError`.
DaemonCommand parse_daemon_arguments(int argc, char** argv);

}  // namespace gputally
