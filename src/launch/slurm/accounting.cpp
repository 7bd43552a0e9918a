#include "launch/slurm/accounting.hpp"

#include <algorithm>

#include <pwd.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "launch/slurm/commands.hpp"

namespace gputally::launch::slurm {
namespace {

std::vector<std::string> words_in(std::string_view list) {
  std::vector<std::string> words;
  for (const std::string_view word : split(list, ',')) {
    if (!trim(word).empty()) words.push_back(lower(trim(word)));
  }
  return words;
}

bool lists(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

/// Of `[D-]HH:MM:SS`. Missing for `UNLIMITED`.
Maybe<> range_s_of(std::string_view text) {
  const auto days = contains(text, "-") ? parse_digits(take_until(text, '-')) : 0;
  const auto hours = parse_digits(take_until(text, ':'));
  const auto minutes = parse_digits(take_until(text, ':'));
  const auto seconds = parse_digits(text);
  if (!days || !hours || !minutes || !seconds) return {};
  return (static_cast<double>(*days) * kDay) + (static_cast<double>(*hours) * kHour) +
         (static_cast<double>(*minutes) * kMinute) + static_cast<double>(*seconds);
}

/// Of `12 months`, `30 days` or `24 hours`, which has a `*` if they are archived. Missing for
/// `NONE`.
Maybe<> purge_s_of(std::string_view text) {
  const auto count = parse_digits(take_until(text, ' '));
  if (!count) return {};
  if (text.starts_with("hour")) return static_cast<double>(*count) * kHour;
  return static_cast<double>(*count) * (text.starts_with("day") ? kDay : 30.4 * kDay);
}

void ask_about_caller(Accounting& accounting) {
  for (Record& user : show({"user", "Names=" + accounting.user, "WithCoord"},
                           {"User", "AdminLevel", "Coordinators"})) {
    if (!equals_ignoring_case(user["User"], accounting.user)) continue;
    accounting.is_operator = lists({"operator", "administrator"}, lower(user["AdminLevel"]));
    accounting.coordinated = words_in(user["Coordinators"]);
  }
}

}  // namespace

std::string login_name() {
  std::string room(std::size_t{64} << 10U, '\0');
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(getuid(), &entry, room.data(), room.size(), &found);
  return found == nullptr ? std::to_string(getuid()) : found->pw_name;
}

bool Accounting::hides(std::string_view what) const {
  return !is_operator && lists(private_data, what);
}

bool Accounting::may_see(std::string_view owner, std::string_view account) const {
  if (is_operator || !(hides_queue || hides("jobs"))) return true;
  return owner == user || lists(coordinated, lower(account));
}

Accounting ask_accounting() {
  // It prints a part of slurm.conf, and then slurmdbd.conf.
  const std::string both = ask({"sacctmgr", "show", "config"});
  const std::size_t heading = both.find("SlurmDBD configuration");
  const std::string_view ours = std::string_view(both).substr(0, heading);
  const std::string_view daemons = std::string_view(both).substr(ours.size());
  if (setting_in(daemons, "PrivateData").empty()) {
    throw CommandError("sacctmgr does not tell slurmdbd's settings",
                       "slurmdbd may be down. Try again when `sacctmgr show config` lists them.");
  }
  Accounting accounting{.user = login_name(),
                        .private_data = words_in(setting_in(daemons, "PrivateData")),
                        .hides_queue = lists(words_in(setting_in(ours, "PrivateData")), "jobs"),
                        .longest_query_s = range_s_of(setting_in(daemons, "MaxQueryTimeRange"))};
  accounting.keeps_jobs_s = purge_s_of(setting_in(daemons, "PurgeJobAfter"));
  accounting.keeps_events_s = least(purge_s_of(setting_in(daemons, "PurgeEventAfter")),
                                    purge_s_of(setting_in(daemons, "PurgeResvAfter")));
  accounting.is_operator =
      getuid() == 0 || setting_in(daemons, "SlurmUser").starts_with(accounting.user + '(');
  const bool hides_any = accounting.hides_queue || !lists(accounting.private_data, "none");
  if (hides_any && !accounting.is_operator) ask_about_caller(accounting);
  return accounting;
}

std::string local_cluster() {
  const std::string name = setting_in(ask({"scontrol", "show", "config"}), "ClusterName");
  if (name.empty())
    throw CommandError("scontrol does not tell the cluster's name", "Give it with --clusters.");
  return lower(name);
}

}  // namespace gputally::launch::slurm
