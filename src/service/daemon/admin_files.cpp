#include "service/daemon/admin_files.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "service/daemon/say.hpp"
#include "settings/toml_entry.hpp"
#include "settings/toml_file.hpp"

namespace gputally::service::daemon {
namespace {

using settings_toml::Entry;
using settings_toml::into;

toml::table parse_trusted_file(const std::string& path, const std::string& hint) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode))
    throw Error(fmt::format("{} is not a file that the daemon can read", path), "Check the path.");
  if (file.st_uid != 0 && file.st_uid != geteuid()) {
    throw Error(
        fmt::format("{} is owned by uid {}, who could so command the daemon", path, file.st_uid),
        "Give it to root, or to the daemon's user.");
  }
  if ((file.st_mode & S_IWOTH) != 0) {
    throw Error(fmt::format("{} is world-writable, so anybody could command the daemon", path),
                fmt::format("Run `chmod go-w {}`.", shell_quoted(path)));
  }
  if ((file.st_mode & S_IWGRP) != 0) say(fmt::format("warning: its group may write {}.", path));
  return settings_toml::parse_file(path, hint);
}

/// A number, or a name of digits, since a directory's ids can be past a billion.
std::optional<std::uint32_t> id_in(const Entry& entry) {
  const std::string text = entry.is_number() ? fmt::to_string(entry.number()) : entry.text();
  const auto id = parse_digits(text);
  if (id && std::cmp_less(*id, UINT32_MAX)) return static_cast<std::uint32_t>(*id);
  return std::nullopt;
}

void add_user(const Entry& entry, Allowance& allowance) {
  if (const auto uid = id_in(entry)) {
    allowance.uids.insert(*uid);
    return;
  }
  const passwd* user = getpwnam(entry.text().c_str());
  if (user == nullptr)
    entry.fail(fmt::format("names '{}', who is no user", excerpt(entry.text())), "See `id NAME`.");
  allowance.uids.insert(user->pw_uid);
}

void add_group(const Entry& entry, Allowance& allowance) {
  const auto gid = id_in(entry);
  const group* found = gid ? getgrgid(*gid) : getgrnam(entry.text().c_str());
  if (found == nullptr && !gid) {
    entry.fail(fmt::format("names '{}', which is no group", excerpt(entry.text())),
               "See `getent group NAME`.");
  }
  allowance.gids.insert(gid ? *gid : found->gr_gid);
  if (found == nullptr) return;
  for (char* const* member = found->gr_mem; *member != nullptr; ++member) {
    if (const passwd* user = getpwnam(*member)) allowance.uids.insert(user->pw_uid);
  }
}

/// -1 for one that is not here, so that a GPU that has dropped out does not stop the daemon.
int gpu_named(const Entry& entry, const Controls& gpus) {
  const std::string name = entry.is_number() ? fmt::to_string(entry.number()) : entry.text();
  for (const auto& [id, gpu] : gpus) {
    if (name == std::to_string(id) || equals_ignoring_case(name, gpu->info.uuid) ||
        (!name.empty() && equals_ignoring_case(name, gpu->info.pci_address)))
      return id;
  }
  say(fmt::format("warning: the policy names the GPU '{}', which is not here.", excerpt(name)));
  return -1;
}

Allowance read_allowance(const Entry& entry, const Controls& gpus) {
  Allowance allowance;
  const auto each = [&](void (*add)(const Entry&, Allowance&)) {
    return [&allowance, add](const Entry& list) {
      for (const Entry& element : list.elements()) add(element, allowance);
    };
  };
  std::vector<std::string> tokens;
  entry.read({{"users", each(add_user)},
              {"groups", each(add_group)},
              {"tokens", into(tokens)},
              {"gpus", [&](const Entry& list) {
                 allowance.gpus.emplace();
                 for (const Entry& gpu : list.elements())
                   allowance.gpus->insert(gpu_named(gpu, gpus));
               }}});
  allowance.tokens.insert(tokens.begin(), tokens.end());
  if (allowance.uids.empty() && allowance.gids.empty() && tokens.empty())
    entry.fail("names nobody", "Add a line such as users = [\"alice\"].");
  return allowance;
}

void read_limits(const Entry& entry, Policy& policy) {
  Bounds& power = policy.bounds[device::Knob::kPowerLimit];
  Bounds& core = policy.bounds[device::Knob::kCoreClocks];
  Bounds& memory = policy.bounds[device::Knob::kMemoryClocks];
  entry.read({{"min_power_limit_w", into(power.least, 1000)},
              {"max_power_limit_w", into(power.most, 1000)},
              {"min_gpu_clock_mhz", into(core.least)},
              {"max_gpu_clock_mhz", into(core.most)},
              {"min_mem_clock_mhz", into(memory.least)},
              {"max_mem_clock_mhz", into(memory.most)}});
  for (const auto& [knob, bounds] : policy.bounds) {
    if (bounds.least > bounds.most)
      entry.fail("has a floor above its ceiling", "Make each min at most its max.");
  }
}

double positive_number(const Entry& entry) {
  if (entry.number() <= 0) entry.fail("is 0", "Give a number of seconds above 0.");
  return entry.number();
}

void read_slurm(const Entry& entry, const Controls& gpus, SlurmPolicy& slurm) {
  entry.read({{"node", into(slurm.node)},
              {"poll_s", [&](const Entry& each) { slurm.poll_s = positive_number(each); }},
              {"gpus", [&](const Entry& list) {
                 for (const Entry& gpu : list.elements())
                   slurm.numbering.push_back(gpu_named(gpu, gpus));
               }}});
}

Override read_override(const Entry& entry, const Operation& operation) {
  Override replacement;
  const auto placed = [](const Entry& where, const auto& parse) {
    const std::string text = where.text();
    try {
      return parse(text);
    } catch (const Error& error) {
      where.fail(error.what(), error.remedy());
    }
  };
  const auto read_commands = [&](const Entry& list) {
    for (const Entry& line : list.elements()) {
      replacement.commands.push_back(
          placed(line, [&](const std::string& text) { return parse_command(text, operation); }));
    }
  };
  entry.read(
      {{"commands", read_commands},
       {"error_pattern",
        [&](const Entry& each) { replacement.shows_error = placed(each, error_matcher); }},
       {"timeout_s", [&](const Entry& each) { replacement.timeout_s = positive_number(each); }}});
  if (replacement.commands.empty())
    entry.fail("has no commands", "Add a line such as commands = [\"sudo set-cap {gpu_id}\"].");
  return replacement;
}

}  // namespace

Policy read_policy(const std::string& path, const Controls& gpus) {
  Policy policy;
  if (path.empty()) return policy;
  const toml::table document = parse_trusted_file(path, "It is TOML, as docs/trust.md shows.");
  Entry("", document)
      .read({{"limits", [&](const Entry& entry) { read_limits(entry, policy); }},
             {"slurm", [&](const Entry& entry) { read_slurm(entry, gpus, policy.slurm); }},
             {"allow", [&](const Entry& list) {
                for (const Entry& entry : list.elements())
                  policy.allowances.push_back(read_allowance(entry, gpus));
              }}});
  return policy;
}

Overrides read_overrides(const std::string& path) {
  Overrides overrides;
  if (path.empty()) return overrides;
  const toml::table document = parse_trusted_file(path, "It is TOML, as docs/daemon.md shows.");
  for (const Entry& entry : Entry("", document).members()) {
    const auto* operation = std::ranges::find(kOperations, entry.key(), &Operation::name);
    if (operation == kOperations.end()) {
      entry.fail(
          "is not an operation",
          fmt::format("They are: {}.",
                      fmt::join(kOperations | std::views::transform(&Operation::name), ", ")));
    }
    overrides.emplace(entry.key(), read_override(entry, *operation));
  }
  for (const std::string_view clocks : {"gpu", "mem"}) {
    if (overrides.contains(fmt::format("set_{}_locked_clocks", clocks)) &&
        !overrides.contains(fmt::format("reset_{}_locked_clocks", clocks)) &&
        !overrides.contains(kResetAllClocks.name)) {
      say(
          fmt::format("warning: {0} has set_{1}_locked_clocks but not reset_{1}_locked_clocks, so "
                      "only the driver can undo a lock, and only for root.",
                      path, clocks));
    }
  }
  return overrides;
}

}  // namespace gputally::service::daemon
