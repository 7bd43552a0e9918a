#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "formats/arrow/arrow_abi.hpp"

namespace gputally::arrow {

/// Appends a value as the readers of tables know it, with all its digits. A null adds nothing.
using WriteCell = std::function<void(const Array& array, std::int64_t row, std::string& text)>;

/// Empty for a type that no cell can hold, such as a struct.
WriteCell cell_writer(const Schema& type);

}  // namespace gputally::arrow
