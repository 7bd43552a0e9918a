#include "model/gpu_names.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gputally {
namespace {

/// Sites run these into the model: `teslav100`, `rtxa6000`.
constexpr std::array<std::string_view, 7> kBrands{"nvidia", "tesla", "quadro", "geforce",
                                                  "titan",  "rtx",   "amd"};

}  // namespace

std::string spaced_gpu_name(std::string_view model) {
  std::string words = " ";
  for (const char c : model) {
    const bool goes_on = is_alphanumeric(c) && is_digit(c) == is_digit(words.back()) &&
                         std::ranges::none_of(kBrands, [&](std::string_view brand) {
                           return words.ends_with(brand);
                         });
    if (!goes_on && words.back() != ' ') words += ' ';
    if (is_alphanumeric(c)) words += to_lower(c);
  }
  return words + ' ';
}

}  // namespace gputally
