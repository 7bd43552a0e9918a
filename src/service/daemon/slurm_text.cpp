#include "service/daemon/slurm_text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "model/host_list.hpp"

namespace gputally::service::daemon {
namespace {

constexpr int kMostGresIndex = 4096;
constexpr auto kHoldingStates =
    std::to_array<std::string_view>({"RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING"});

/// The entries of `gpu:2(IDX:0,3),shard:1` that are GPUs.
std::vector<std::string_view> gpu_entries(std::string_view gres) {
  std::vector<std::string_view> entries;
  while (!gres.empty()) {
    std::size_t end = gres.find_first_of(",(");
    if (end != std::string_view::npos && gres[end] == '(') end = gres.find(',', gres.find(')'));
    const std::string_view entry = gres.substr(0, end);
    if (entry.starts_with("gpu:") || entry.starts_with("gpu(")) entries.push_back(entry);
    gres.remove_prefix(std::min(entry.size() + 1, gres.size()));
  }
  return entries;
}

/// From `gpu:3(IDX:0,2-3)`.
void add_gres_indices(std::string_view entry, std::set<int>& indices) {
  take_until(entry, '(');
  if (take_until(entry, ':') != "IDX") return;
  for (std::string_view range : split(take_until(entry, ')'), ',')) {
    const auto first = parse_digits(take_until(range, '-'));
    const auto last = range.empty() ? first : parse_digits(range);
    if (!first || !last || *last > kMostGresIndex) continue;
    for (auto index = *first; index <= *last; ++index) indices.insert(static_cast<int>(index));
  }
}

/// The value of the word `KEY=VALUE`.
std::string_view value_in(std::string_view line, std::string_view key) {
  for (std::string_view word : split(line, ' ')) {
    if (take_until(word, '=') == key) return word;
  }
  return {};
}

std::optional<std::size_t> only_place_of(std::string_view part, std::string_view text) {
  const std::size_t place = text.find(part);
  if (place == std::string_view::npos || place != text.rfind(part)) return std::nullopt;
  return place;
}

/// Slurm names a slice's type after its profile, as in `1g.5gb` and `a100_3g.20gb`.
bool names_mig_profile(std::string_view entry) {
  const std::size_t dot = entry.find("g.");
  return dot != std::string_view::npos && dot > 0 && is_digit(entry[dot - 1]);
}

}  // namespace

std::vector<QueuedJob> parse_queue(std::string_view text) {
  std::vector<QueuedJob> jobs;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(trim(line), '|');
    if (fields.size() != 5) continue;
    const auto uid = parse_digits<uid_t>(fields[2]);
    if (!parse_digits(fields[0]) || !uid || std::ranges::count(kHoldingStates, fields[3]) == 0)
      continue;
    jobs.push_back({.id = std::string(fields[0]),
                    .shown_id = std::string(fields[1]),
                    .uid = *uid,
                    .start = std::string(fields[4])});
  }
  return jobs;
}

std::optional<std::set<int>> parse_gres_indices(std::string_view text, std::string_view node) {
  // Slurm prints these two for every job, and only its own words between them. So if each is there
  // once, no user wrote either.
  const auto begin = only_place_of("Socks/Node=", text);
  const auto end = only_place_of("MinCPUsNode=", text);
  if (!begin || !end || *end < *begin) return std::nullopt;

  std::set<int> indices;
  for (const std::string_view line : split(text.substr(*begin, *end - *begin), '\n')) {
    bool is_here = false;
    for_each_host(value_in(line, "Nodes"), [&](std::string_view host) { is_here |= host == node; });
    if (!is_here) continue;
    for (const std::string_view entry : gpu_entries(value_in(line, "GRES")))
      add_gres_indices(entry, indices);
  }
  return indices;
}

std::optional<int> count_whole_gpus(std::string_view gres) {
  int count = 0;
  for (std::string_view entry : gpu_entries(trim(take_until(gres, '\n')))) {
    entry = take_until(entry, '(');
    const auto number = parse_digits(entry.substr(entry.rfind(':') + 1));
    if (!number || *number > kMostGresIndex || names_mig_profile(entry) ||
        contains(entry, "no_consume"))
      return std::nullopt;
    count += static_cast<int>(*number);
  }
  return count;
}

std::set<int> gpus_held(const std::set<int>& indices, const std::vector<Numbering>& numberings) {
  std::set<int> held;
  std::set<int> others{-1};
  for (const Numbering& numbering : numberings) {
    for (int index = 0; std::cmp_less(index, numbering.size()); ++index)
      (indices.contains(index) ? held : others).insert(numbering[index]);
  }
  std::erase_if(held, [&](int gpu) { return others.contains(gpu); });
  return held;
}

}  // namespace gputally::service::daemon
