#pragma once

#include "store/database.hpp"

namespace gputally::history {

/// The tables of a store, in every version. docs/history.md describes them.
const store::Schema& schema();

}  // namespace gputally::history
