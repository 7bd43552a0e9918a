#include "meter/log/columns.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <gputally/measurement.hpp>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/io/input.hpp"

namespace gputally::meter {
namespace {

template <typename Owner>
struct Named {
  /// Folded.
  std::string_view key;
  LogColumns::Column Owner::* column;
};

using OfDevice = LogColumns::OfDevice;
using enum DeviceKind;

constexpr auto kOfWindow = std::to_array<Named<LogColumns>>({
    {.key = "beginunixs", .column = &LogColumns::begin},
    {.key = "starttime", .column = &LogColumns::begin},
    {.key = "name", .column = &LogColumns::name},
    {.key = "windowname", .column = &LogColumns::name},
    {.key = "elapseds", .column = &LogColumns::elapsed},
    {.key = "elapsedtime", .column = &LogColumns::elapsed},
    {.key = "units", .column = &LogColumns::units},
    {.key = "overlapped", .column = &LogColumns::overlapped},
    {.key = "schema", .column = &LogColumns::schema},
});
constexpr auto kOfDevice = std::to_array<Named<OfDevice>>({
    {.key = "energyj", .column = &OfDevice::energy},
    {.key = "energy", .column = &OfDevice::energy},
    {.key = "uncertaintyj", .column = &OfDevice::uncertainty},
    {.key = "basis", .column = &OfDevice::basis},
    {.key = "idlepowerw", .column = &OfDevice::idle_power},
});

struct DeviceKey {
  DeviceInfo device;
  /// Null if the rest of the name is unknown.
  LogColumns::Column OfDevice::* column = nullptr;
};

/// Takes apart the likes of `gpu0energyj`.
std::optional<DeviceKey> device_key(std::string_view key) {
  for (const DeviceKind kind : {kGpu, kCpu, kDram, kBoard}) {
    if (!key.starts_with(name_of(kind))) continue;
    key.remove_prefix(name_of(kind).size());
    const std::size_t digits = std::ranges::find_if_not(key, is_digit) - key.begin();
    if (digits == 0 || digits > 6) break;
    const int number = *parse_digits<int>(key.substr(0, digits));
    DeviceKey found{.device = {.kind = kind, .index = number}};
    if (kind == kGpu) found.device.ordinals = {number};
    const auto* known = std::ranges::find(kOfDevice, key.substr(digits), &Named<OfDevice>::key);
    if (known != kOfDevice.end()) found.column = known->column;
    return found;
  }
  return std::nullopt;
}

Fit fit_as_number(std::string_view cell) {
  const bool is_bad = parse_number(trim(cell), DecimalMark::kUnknown).status == CellStatus::kBad;
  return is_bad ? Fit::kImpossible : Fit::kLikely;
}

[[noreturn]] void refuse(const std::string& cause) {
  throw InputError(cause, "Keep the header that gputally or Zeus wrote.");
}

}  // namespace

bool LogColumns::knows(std::string_view name) {
  const std::string key = folded(name);
  return device_key(key) ||
         std::ranges::find(kOfWindow, key, &Named<LogColumns>::key) != kOfWindow.end();
}

LogColumns::LogColumns(const Header& header)
    : shape{
          .header = header, .rules = std::vector<ColumnRule>(header.names.size()), .knows = knows} {
  for (std::size_t at = 0; at < header.names.size(); ++at) {
    const std::string key = folded(header.names[at]);
    Column* const column = column_called(key);
    if (column == nullptr) {
      // Passing over `gpu1_energy_kj` would leave a GPU out of every total.
      if (device_key(key) && contains(key, "energy"))
        refuse(fmt::format("the unit of '{}' is not known", excerpt(header.names[at])));
      continue;
    }
    if (*column) refuse(fmt::format("there are two columns for '{}'", excerpt(header.names[at])));
    *column = at;
    is_from_zeus |= key == "elapsedtime";
    if (column == &name || column == &overlapped || key.ends_with("basis")) continue;
    numbers.push_back(at);
    shape.rules[at].fit = fit_as_number;
  }
  if (!begin || !name || !elapsed)
    refuse("a window log needs columns for the start, the name and the elapsed time");
  // Zeus quotes nothing, so a comma or a line break in a name is mended by what the rest can hold.
  shape.rules[*name].is_free_text = shape.joins_split_rows = is_from_zeus;
}

LogColumns::Column* LogColumns::column_called(const std::string& key) {
  const auto* of_window = std::ranges::find(kOfWindow, key, &Named<LogColumns>::key);
  if (of_window != kOfWindow.end()) return &(this->*of_window->column);
  const auto found = device_key(key);
  if (!found || found->column == nullptr) return nullptr;
  const std::size_t place = std::ranges::find(devices, found->device) - devices.begin();
  if (place == devices.size()) {
    devices.push_back(found->device);
    of_devices.emplace_back();
  }
  return &(of_devices[place].*found->column);
}

}  // namespace gputally::meter
