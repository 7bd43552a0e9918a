#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "launch/descriptor.hpp"
#include "model/metrics.hpp"

namespace gputally::doctor {

/// One query about one GPU, which runs beside its caller and is never waited for.
class NvidiaSmi {
 public:
  NvidiaSmi(const std::string& path, const std::string& uuid);
  NvidiaSmi(const NvidiaSmi&) = delete;
  NvidiaSmi& operator=(const NvidiaSmi&) = delete;
  ~NvidiaSmi();

  [[nodiscard]] bool is_done();
  /// Both of its streams so far, or why it did not start.
  [[nodiscard]] std::string output();

 private:
  pid_t child_ = 0;
  launch::Descriptor pipe_;
  std::string output_;
};

struct SmiReading {
  Metric metric;
  double value = 0;
};

/// The figures in a query's output, less any `[N/A]`. Nothing if it has no line for the GPU.
std::optional<std::vector<SmiReading>> parse_nvidia_smi(std::string_view output,
                                                        std::string_view uuid);

}  // namespace gputally::doctor
