#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingest/samples/device_registry.hpp"
#include "ingest/samples/read_samples.hpp"

namespace gputally::crew {

/// An input, or a range of it.
struct Part {
  /// Into the inputs of the pass.
  std::size_t input = 0;
  std::vector<std::string> names;
  /// By their absolute paths.
  std::vector<SampleFile> files;
  /// Of what the files hold, since a path may lead to another file on another machine.
  std::uint64_t fingerprint = 0;
  SampleOrigin origin;
  SampleRange range;

  [[nodiscard]] std::uint64_t bytes() const;
};

/// What one task reads: parts that follow each other. One without files is a share of its own.
using Share = std::vector<Part>;

/// Of the bytes at both ends of each file, as long as it was when it was listed.
std::uint64_t fingerprint_of(const std::vector<SampleFile>& files);

/// Makes a reader that has just been opened read only the part.
void confine_to(const Part& part, SampleReader& reader, const OnRead& on_read);

/// Cuts the inputs about where the crew wants them cut.
std::vector<Share> plan_shares(const std::vector<SampleInput>& inputs,
                               const std::vector<SampleOrigin>& origins, Crew& crew);

}  // namespace gputally::crew
