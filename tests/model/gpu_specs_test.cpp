#include "model/gpu_specs.hpp"

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace gputally {
namespace {

TEST(GpuSpecs, KnowDriversAndSitesSpellings) {
  const std::vector<std::tuple<std::string, double, double>> known{
      {"NVIDIA A100-SXM4-80GB", 80, 400},
      {"NVIDIA A100 80GB PCIe", 80, 300},
      {"a100_80", 80, 300},
      {"a100", 40, 250},
      {"NVIDIA A10", 24, 150},
      {"NVIDIA H100 80GB HBM3", 80, 700},
      {"NVIDIA H100 PCIe", 80, 350},
      {"Tesla V100-SXM2-32GB", 32, 300},
      {"teslav100", 16, 250},
      {"volta", 16, 250},
      {"Tesla T4", 16, 70},
      {"nvidia_l4", 24, 72},
      {"NVIDIA L40S", 48, 350},
      {"rtxa4000", 16, 140},
      {"a40", 48, 300},
      {"NVIDIA GeForce RTX 2080 SUPER", 8, 250},
      {"AMD Instinct MI300X", 192, 750}};
  for (const auto& [name, memory_gib, power_w] : known) {
    const GpuSpec* spec = find_gpu_spec(name);
    ASSERT_NE(spec, nullptr) << name;
    EXPECT_EQ(std::pair(spec->memory_gib, spec->power_w), std::pair(memory_gib, power_w)) << name;
  }
  for (const char* name : {"", "rtx30", "a1000", "a100_3g.40gb", "GeForce RTX 4090 Laptop GPU"}) {
    EXPECT_EQ(find_gpu_spec(name), nullptr) << name;
  }
}

}  // namespace
}  // namespace gputally
