#include "meter/log/rows.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <unistd.h>

#include "base/percent_escapes.hpp"
#include "base/text.hpp"
#include "formats/table/dialect.hpp"

namespace gputally::meter {
namespace {

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

std::string name_cell(std::string_view name) {
  const std::string text = escaped_name(name);
  // Where the comma is a decimal mark, spreadsheets split at semicolons instead.
  const bool needs_only_quotes = contains(text, ";") && !contains(text, "\"");
  return needs_only_quotes ? '"' + text + '"' : csv_quoted(text);
}

void append_cell(std::optional<double> value, std::string& text) {
  text += ',';
  if (value) fmt::format_to(std::back_inserter(text), "{}", *value);
}

/// Zeus has a column for each of the job's numbers, and one GPU can have several.
std::vector<int> numbers_of(const DeviceInfo& device) {
  return device.ordinals.empty() ? std::vector{device.index} : device.ordinals;
}

}  // namespace

std::string LogRows::header() const {
  if (format_ == WindowLogFormat::kZeus) {
    std::string text = "start_time,window_name,elapsed_time";
    for (const DeviceInfo& device : devices_) {
      if (device.kind != DeviceKind::kGpu) continue;
      for (const int number : numbers_of(device)) text += fmt::format(",gpu{}_energy", number);
    }
    return text + '\n';
  }
  std::string text = "begin_unix_s,name,elapsed_s,units,overlapped,pid";
  for (const DeviceInfo& device : devices_) {
    const auto label = fmt::format("{}{}", name_of(device.kind), numbers_of(device).front());
    text += fmt::format(",{0}_energy_j,{0}_uncertainty_j,{0}_basis", label);
    if (device.kind == DeviceKind::kGpu) text += fmt::format(",{}_idle_power_w", label);
  }
  // Last, so that a row that was cut short cannot pass for a whole one.
  return text + ",schema\n";
}

void LogRows::append_row(const Measurement& window, std::string& text) const {
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "{:.6f},{},{}", window.begin_unix_s, name_cell(window.name),
                 window.elapsed_s);
  if (format_ == WindowLogFormat::kZeus) {
    append_zeus_row(window, text);
    return;
  }
  append_cell(window.units, text);
  fmt::format_to(out, ",{:d},{}", window.overlapped, getpid());
  for (const DeviceEnergy& device : window.devices) {
    append_cell(device.energy_j, text);
    append_cell(device.uncertainty_j, text);
    fmt::format_to(out, ",{}", name_of(device.basis));
    if (device.kind == DeviceKind::kGpu) append_cell(device.idle_power_w, text);
  }
  fmt::format_to(out, ",{}\n", kWindowLogSchema);
}

void LogRows::append_zeus_row(const Measurement& window, std::string& text) const {
  for (std::size_t place = 0; place < devices_.size(); ++place) {
    if (devices_[place].kind != DeviceKind::kGpu) continue;
    const std::size_t parts = std::max<std::size_t>(devices_[place].ordinals.size(), 1);
    const auto energy_j = window.devices[place].energy_j;
    // Zeus's own replay stops at an empty cell, but reads `nan`.
    const std::string cell =
        energy_j ? fmt::format(",{}", *energy_j / static_cast<double>(parts)) : ",nan";
    for (std::size_t part = 0; part < parts; ++part) text += cell;
  }
  text += '\n';
}

std::string escaped_name(std::string_view name) {
  const bool is_clean = std::ranges::all_of(name, is_ascii) || to_clean_utf8(name) == name;
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    const bool is_fragile = (c == ' ' ? at == 0 || at + 1 == name.size() : is_blank(c)) ||
                            c == '\x7f' || (at == 0 && contains("=+-@", {&c, 1})) ||
                            (!is_clean && !is_ascii(c)) || percent_escape_at(name.substr(at));
    if (is_fragile) {
      text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    } else {
      text += c;
    }
  }
  return text;
}

std::string unescaped_name(std::string_view cell) {
  const std::string name = percent_decoded(cell);
  return escaped_name(name) == cell ? name : to_clean_utf8(cell);
}

}  // namespace gputally::meter
