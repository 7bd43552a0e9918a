#pragma once

#include <string>

#include "analysis/cluster/trends/trends.hpp"
#include "report/document.hpp"

namespace gputally {

/// docs/trends.md lists its keys.
Section trends_section(const Trends& trends, const Ledger& ledger);

/// Whether idle time and the largest finding went down. Empty unless two months can be compared.
std::string trends_sentence(const Trends& trends);

}  // namespace gputally
