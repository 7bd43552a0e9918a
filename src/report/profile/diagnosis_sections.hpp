#pragma once

#include <string>
#include <vector>

#include "analysis/profile/diagnosis.hpp"
#include "report/document.hpp"

namespace gputally::profile {

std::vector<std::string> answer_for(const Diagnosis& diagnosis);

Section time_section(const Diagnosis& diagnosis);
Section idle_section(const Diagnosis& diagnosis);
Section steps_section(const Diagnosis& diagnosis);
Section communication_section(const Diagnosis& diagnosis);
Section critical_path_section(const Diagnosis& diagnosis);
Section launch_delays_section(const Diagnosis& diagnosis);

/// Over the devices that are judged.
TimeShares mean_time(const Diagnosis& diagnosis);

/// Adds a column for each `TimeUse`, and returns their keys.
std::vector<std::string> add_time_columns(Table& table);
void add_time_cells(std::vector<Value>& row, const TimeShares& time);

}  // namespace gputally::profile
