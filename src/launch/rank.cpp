#include "launch/rank.hpp"

#include <utility>

#include "base/system.hpp"
#include "base/text.hpp"
#include "launch/slurm_job.hpp"

namespace gputally::launch {
namespace {

constexpr std::int64_t kMostRanks = 10'000'000;

std::optional<std::int64_t> digits_in_variable(const char* name) {
  return parse_digits(environment_variable(name).value_or(""));
}

}  // namespace

Rank own_rank() {
  for (const auto& [number_name, count_name] : {std::pair{"RANK", "WORLD_SIZE"},
                                                {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                                {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                                {"PMI_RANK", "PMI_SIZE"}}) {
    const auto number = digits_in_variable(number_name);
    const auto count = digits_in_variable(count_name);
    if (number && count && *number < *count && *count <= kMostRanks)
      return {.number = static_cast<int>(*number), .count = static_cast<int>(*count)};
  }
  const auto job = slurm_job();
  return job ? Rank{.number = job->rank, .count = job->ranks} : Rank{};
}

}  // namespace gputally::launch
