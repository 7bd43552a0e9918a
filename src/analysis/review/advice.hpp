#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/review/run.hpp"

namespace gputally::review {

/// Nodes of one size, with GPUs of one model.
struct Offer {
  /// As Slurm spells it.
  std::string model;
  /// Of each node.
  Maybe<> gpus;
  Maybe<> cpus;
  Maybe<> memory_mib;
  Maybe<> nodes;
};

/// What a job like this one could be given. Whatever is unknown is missing or empty.
struct Room {
  Maybe<> longest_s;
  Maybe<> node_memory_mib;
  Maybe<> node_cpus;
  std::vector<Offer> offers;
  /// Otherwise the offers are the whole site's.
  bool is_of_partition = false;
};

/// Of the pools that the site has now. The sizes are those of the job's own nodes.
Room room_in_pools(const Site& site, const JobTable& table, const Job& job);

enum class Verdict : std::uint8_t {
  kCannotTell,
  kKeep,
  kLower,
  kRaise,
  kSet,  ///< No request is on record to compare with.
};
std::string_view name_of(Verdict verdict);

constexpr bool is_change(Verdict verdict) { return verdict >= Verdict::kLower; }

/// What to ask for of one resource.
struct Advice {
  /// `time`, `gpus`, `memory` or `cpus`.
  std::string_view resource;
  /// Of the two figures: `s`, `gpus`, `mib_per_node` or `cpus`.
  std::string_view unit;
  Maybe<> asked;
  /// What was asked for, unless the verdict is a change.
  Maybe<> advised;
  Verdict verdict = Verdict::kCannotTell;
  /// Empty if no line would say it safely.
  std::string line;
  std::string reason;
  /// What to run to learn more.
  std::string command;
};

/// For a job, or one component of a heterogeneous job.
struct Request {
  /// `+1`, or empty.
  std::string component;
  std::vector<Advice> advice;
};

/// `own` are the records of one component, in the order of `Subject::jobs`. `others` are other runs
/// of the same work, the latest first. They can only make a request larger, or a margin smaller.
Request advise(const JobTable& table, std::span<const Run* const> own,
               std::span<const Run* const> others, const Room& room);

}  // namespace gputally::review
