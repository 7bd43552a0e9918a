#include "formats/profile/nvidia/nvprof_trace.hpp"

#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "formats/profile/recorded_numbers.hpp"
#include "formats/profile/work_names.hpp"

namespace gputally::profile {
namespace {

/// Takes the likes of ` [12]` off the end of `text`, and gives the number.
std::optional<std::int64_t> take_numbered_end(std::string_view& text, std::string_view opening,
                                              char closing) {
  const std::size_t at = text.rfind(opening);
  if (at == std::string_view::npos || !text.ends_with(closing)) return std::nullopt;
  const auto number = parse_digits({text.begin() + at + opening.size(), text.end() - 1});
  if (number) text = text.substr(0, at);
  return number;
}

std::uint32_t printed_count(const NvprofTable& row, std::string_view column) {
  return small_id(std::llround(row.number(column).value_or(0)));
}

/// From `(640 1 1)` under `Grid Size`, or from `Grid X` and so on.
std::array<std::uint32_t, 3> printed_extent(const NvprofTable& row, const std::string& what) {
  if (row.is_csv()) {
    return {printed_count(row, what + " X"), printed_count(row, what + " Y"),
            printed_count(row, what + " Z")};
  }
  std::string_view text = row.text(what + " Size");
  take_until(text, '(');
  text = take_until(text, ')');
  std::array<std::uint32_t, 3> extent{};
  for (std::uint32_t& side : extent) side = small_id(parse_digits(take_until(text, ' ')));
  return extent;
}

LaunchShape printed_shape(const NvprofTable& row) {
  const auto count = [&](const char* in_csv, const char* in_text) {
    return printed_count(row, row.is_csv() ? in_csv : in_text);
  };
  return {.grid = printed_extent(row, "Grid"),
          .block = printed_extent(row, "Block"),
          .registers_per_thread = count("Registers Per Thread", "Regs*"),
          .shared_bytes = count("Static SMem", "SSMem*") + count("Dynamic SMem", "DSMem*")};
}

}  // namespace

std::string nvprof_gpu_name(std::string_view device) {
  take_numbered_end(device, " (", ')');
  return to_clean_utf8(device);
}

void NvprofTrace::add(const NvprofTable& row, std::uint32_t process) {
  const Maybe<> start_ns = row.nanoseconds("Start");
  const Maybe<> duration_ns = row.nanoseconds("Duration");
  if (!start_ns || !duration_ns) return;
  processes_.insert(process);
  is_rounded_ = is_rounded_ || !row.is_csv();

  std::string_view name = row.text("Name");
  auto correlation = take_numbered_end(name, " [", ']');
  if (row.has("Correlation_ID")) correlation = parse_digits(row.text("Correlation_ID"));
  GpuWork work{.start_ns = std::llround(*start_ns),
               .end_ns = std::llround(*start_ns) + std::llround(*duration_ns),
               .correlation = as_correlation(correlation),
               .stream = printed_count(row, "Stream"),
               .process = process};

  if (name.starts_with('[')) {
    // Page faults, ranges and marks are in brackets too.
    const std::string lowered = lower(name);
    if (!contains(lowered, "memcpy") && !contains(lowered, "memset]")) return;
    work.kind = contains(lowered, "memcpy") ? WorkKind::kCopy : WorkKind::kMemset;
    work.name = intern_clean(timeline_.names, name);
    work.bytes = std::llround(row.number("Size").value_or(kUnknownBytes));
    work.direction = copy_direction_in(name);
    work.source = memory_kind_named(row.text("SrcMemType"));
    work.destination = memory_kind_named(row.text("DstMemType"));
  } else if (row.text("Device").empty()) {
    // A launch reads `cudaLaunchKernel (add(int) [12])`.
    std::string_view launched = name.substr(0, name.size() - 1);
    if (!correlation) correlation = take_numbered_end(launched, " [", ']');
    timeline_.calls.push_back({.start_ns = work.start_ns,
                               .end_ns = work.end_ns,
                               .correlation = as_correlation(correlation),
                               .name = intern_clean(timeline_.names, take_until(name, ' ')),
                               .thread = numbering_.thread(process, 0)});
    return;
  } else {
    work.name = kernel_name(name);
    work.shape = numbering_.shape(printed_shape(row));
  }
  work.device = device_of(row);
  timeline_.work.push_back(work);
}

Symbol NvprofTrace::kernel_name(std::string_view printed) {
  if (const auto known = kernel_names_.find(printed); known != kernel_names_.end())
    return known->second;
  return kernel_names_[std::string(printed)] = timeline_.names.intern(demangled(printed));
}

std::uint32_t NvprofTrace::device_of(const NvprofTable& row) {
  std::string_view name = row.text("Device");
  std::optional<std::int64_t> id = take_numbered_end(name, " (", ')');
  if (!id && !row.text("Context").empty()) {
    id = devices_by_context_
             .try_emplace(std::string(row.text("Context")), devices_by_context_.size())
             .first->second;
  }
  Device& device = timeline_.device(small_id(id));
  if (device.name.empty()) device.name = to_clean_utf8(name);
  return device.id;
}

void NvprofTrace::conclude() {
  if (timeline_.work.empty()) return;
  const char* remedy = "Give the database that `nvprof -o FILE` writes, one for each process.";
  if (is_rounded_) {
    timeline_.notices.push_back(
        {.id = "rounded-times",
         .level = Notice::Level::kWarning,
         .text = "nvprof's text rounds times to five digits, so short gaps and overlaps may be "
                 "false. Where it cuts off a GPU's number, each context counts as a device.",
         .remedy = remedy});
  }
  if (processes_.size() > 1) {
    timeline_.notices.push_back(
        {.id = "clocks-differ",
         .level = Notice::Level::kWarning,
         .text = "The log holds the traces of several processes, each on a clock of its own, so "
                 "their busy and idle times cannot be trusted.",
         .remedy = remedy});
  }
}

}  // namespace gputally::profile
