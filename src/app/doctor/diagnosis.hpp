#pragma once

#include <string>
#include <vector>

#include "app/doctor/examination.hpp"

/// What an examination comes to, in words.
namespace gputally::doctor {

/// Each with its remedy.
std::vector<Warning> problems_in(const Examination& examination);

/// Why `--check` fails, a line each. Empty if it passes or was not asked for.
std::vector<std::string> failures_in(const Examination& examination);

/// What can be measured and what cannot, in a few sentences.
std::vector<std::string> summary_of(const Examination& examination);

}  // namespace gputally::doctor
