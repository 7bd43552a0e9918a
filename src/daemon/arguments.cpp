#include "daemon/arguments.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <sstream>

#include <CLI/CLI.hpp>

#include "app/manual/help.hpp"
#include "app/manual/manual_commands.hpp"
#include "base/error.hpp"
#include "base/version.hpp"

namespace gputally {
namespace {

using service::daemon::kGroups;
using service::daemon::Options;

struct ListeningFlags {
  std::string mode = "uds";
  service::UnixSocket socket{.path = "/run/gputallyd/gputallyd.sock"};
  std::string permissions = "666";
  std::string address = "127.0.0.1:4938";
  service::Tls tls;
};

void add_names(CLI::App& command, const char* flag, std::vector<std::string>& names,
               const std::vector<std::string>& known, const char* help) {
  command.add_option(flag, names, help)
      ->delimiter(',')
      ->type_name("LIST")
      ->check(CLI::IsMember(known));
}

void add_path(CLI::App& command, const char* flag, std::string& path, const char* help) {
  // An unset variable in a unit file must not turn tokens or the policy off in silence.
  command.add_option(flag, path, help)->type_name("PATH")->check([](const std::string& value) {
    return value.empty() ? "the path is empty" : "";
  });
}

void add_number(CLI::App& command, const char* flag, double& number, double least, double most,
                const char* help) {
  const auto check = [least, most](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    std::ostringstream range;
    range << "give a number from " << least << " to " << most;
    return least <= value && value <= most ? "" : range.str();
  };
  command.add_option(flag, number, help)->type_name("N")->capture_default_str()->check(check);
}

void add_listening(CLI::App& serve, ListeningFlags& flags) {
  serve.add_option("--mode", flags.mode, "Listen on a Unix socket, on TCP or on both")
      ->capture_default_str()
      ->check(CLI::IsMember({"uds", "tcp", "both"}));
  serve.add_option("--socket-path", flags.socket.path, "The Unix socket")
      ->type_name("PATH")
      ->capture_default_str();
  serve.add_option("--socket-permissions", flags.permissions, "Its mode, in octal")
      ->type_name("MODE")
      ->capture_default_str();
  serve.add_option("--socket-uid", flags.socket.owner, "Its owner");
  serve.add_option("--socket-gid", flags.socket.group, "Its group");
  serve.add_option("--tcp-bind-address", flags.address, "Where to listen on TCP")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  add_path(serve, "--tls-cert-path", flags.tls.certificate_file, "Serve TCP with this certificate");
  add_path(serve, "--tls-key-path", flags.tls.key_file, "Its key. Both are in PEM");
}

service::Listening listening_of(ListeningFlags flags) {
  service::Listening listening;
  const std::string& mode = flags.permissions;
  const auto [end, error] =
      std::from_chars(mode.data(), mode.data() + mode.size(), flags.socket.mode, 8);
  if (error != std::errc{} || end != mode.data() + mode.size() || flags.socket.mode > 0777)
    throw UsageError("--socket-permissions is not a mode in octal", "Give one such as 660.");
  if (flags.mode != "tcp") listening.socket = flags.socket;
  if (flags.mode != "uds") {
    listening.tcp = service::parse_address(flags.address);
    if (!listening.tcp)
      throw UsageError("--tcp-bind-address is not HOST:PORT", "Give one such as 0.0.0.0:4938.");
  }
  if (flags.tls.certificate_file.empty() && flags.tls.key_file.empty()) return listening;
  if (flags.tls.certificate_file.empty() || flags.tls.key_file.empty() || !listening.tcp) {
    throw UsageError("TLS is not set up in full",
                     "Give --tls-cert-path and --tls-key-path, with --mode tcp or both.");
  }
  listening.tls = flags.tls;
  return listening;
}

void add_serving(CLI::App& serve, Options& options) {
  add_names(serve, "--enable", options.groups, {kGroups.begin(), kGroups.end()},
            "The groups of routes; all if it is left out");
  add_path(serve, "--signing-key-path", options.signing_key_path, "Ask for tokens of this key");
  add_path(serve, "--policy", options.policy_path, "Who else may change GPUs, and how far");
  add_path(serve, "--state-dir", options.state_folder,
           "Keep the journal under it, not in /run/gputally");
  add_path(serve, "--audit-log", options.audit_log_path, "Append it here, not to standard error");
  add_path(serve, "--gpu-command-overrides", options.overrides_path,
           "Commands to run in place of the driver's setters");
  add_number(serve, "--lease-time-s", options.lease_time_s, 0.01, 1e7,
             "How long a change lasts that belongs to no process or job");
  add_number(serve, "--driver-timeout-s", options.driver_timeout_s, 0.01, 3600,
             "When a driver's call counts as hung");
  add_number(serve, "--gpu-power-poll-hz", options.gpu_poll_hz, 0.1, 1000,
             "The rate of GPU streams");
  add_number(serve, "--cpu-power-poll-hz", options.cpu_poll_hz, 0.1, 1000,
             "The rate of CPU streams");
  const auto choose_vendor = [&options](const std::string& backend) {
    if (backend != "auto") options.gpu_vendor = backend == "nvml" ? "nvidia" : "amd";
  };
  serve.add_option_function<std::string>("--gpu-backend", choose_vendor, "Serve one vendor's GPUs")
      ->check(CLI::IsMember({"auto", "nvml", "amdsmi"}));
  serve.add_option("--num-workers", "Accepted as zeusd's; each device has its own thread")
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""));
}

void add_issuing(CLI::App& issue, TokenOrder& order, std::string& lifetime) {
  add_path(issue, "--signing-key-path", order.signing_key_path, "The daemon's key");
  issue.get_option("--signing-key-path")->required();
  issue.add_option("--user", order.claims.user, "Who bears it")->required();
  std::vector<std::string> scopes(kGroups.begin(), kGroups.end());
  scopes.emplace_back("tune");
  add_names(issue, "--scope", order.claims.scopes, scopes,
            "The groups that it opens; tune is for `gputally serve`");
  issue.add_option("--expires", lifetime, "After 1h, 7d or the like, or never")->required();
}

void remove_repeats(std::vector<std::string>& texts) {
  std::vector<std::string> unique;
  for (const std::string& text : texts) {
    if (std::ranges::count(unique, text) == 0) unique.push_back(text);
  }
  texts = std::move(unique);
}

}  // namespace

DaemonCommand parse_daemon_arguments(int argc, char** argv) {
  CLI::App app("Reads and sets GPUs on behalf of jobs, and always puts their settings back.",
               "gputallyd");
  app.set_version_flag("--version", "gputallyd " + std::string(version()));
  app.require_subcommand(1);

  Options options;
  ListeningFlags listening;
  CLI::App& serve = *app.add_subcommand("serve", "Run the daemon, until TERM or INT");
  add_listening(serve, listening);
  add_serving(serve, options);

  TokenOrder order;
  std::string lifetime;
  CLI::App& token = *app.add_subcommand("token", "Tokens for the daemon")->require_subcommand(1);
  add_issuing(*token.add_subcommand("issue", "Print a new token"), order, lifetime);

  std::function<void()> write_manual;
  manual::add_commands(app, manual::kSystemCommands, write_manual);

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return manual::help_of(app);
  } catch (const CLI::Success& wish) {
    std::ostringstream text;
    app.exit(wish, text);
    return text.str();
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(),
                     "`gputallyd serve --help` and `gputallyd token issue --help` "
                     "list the flags.");
  }
  if (write_manual) return write_manual;
  if (token.parsed()) {
    order.claims.expires_unix_s = service::expiry_after(lifetime);
    return order;
  }
  options.listening = listening_of(listening);
  remove_repeats(options.groups);
  return options;
}

}  // namespace gputally
