#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/site.hpp"
#include "store/database.hpp"

/// The capacity that imported lists of machines give.
namespace gputally::history {

/// A newer list takes the place of an older one for the same machines and time.
void keep_pools(store::Database& database, const std::vector<GpuPool>& pools);
/// The store's pools, as far as `newer` does not take their place, and then those.
std::vector<GpuPool> read_pools(store::Database& database, const std::vector<GpuPool>& newer);

/// From a row that begins with the columns of `listed_pools`.
GpuPool read_pool(const store::Statement& row);

/// A list of nodes as one cell, and back.
std::string cell_of_nodes(const std::vector<std::string>& nodes);
std::vector<std::string> nodes_of_cell(std::string_view cell);

}  // namespace gputally::history
