// What `rocprofv3 --output-format json` writes: a list of processes, whose records name kernels,
// agents and calls by numbers that tables elsewhere in the process explain.

#include <map>
#include <unordered_map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/json_scanner.hpp"
#include "formats/profile/reading_notices.hpp"
#include "formats/profile/recorded_numbers.hpp"
#include "formats/profile/rocprof/dispatch.hpp"
#include "formats/profile/rocprof/sdk_record.hpp"
#include "formats/profile/work_names.hpp"
#include "model/profile/numbering.hpp"

namespace gputally::profile {
namespace {

class SdkProcess {
 public:
  SdkProcess(JsonScanner& json, Timeline& timeline)
      : json_(json), timeline_(timeline), numbering_(timeline) {}

  void read() {
    json_.for_each_member([&](std::string_view key) {
      if (key == "metadata") {
        json_.for_each_member([&](std::string_view inner) { take_metadata(inner); });
      } else if (key == "agents") {
        json_.for_each_element([&] { take_agent(); });
      } else if (key == "strings") {
        json_.for_each_member([&](std::string_view inner) { take_strings(inner); });
      } else if (key == "kernel_symbols") {
        json_.for_each_element([&] { take_kernel_symbol(); });
      } else if (key == "buffer_records") {
        json_.for_each_member([&](std::string_view inner) { take_records(inner); });
      } else {
        json_.skip();
      }
    });
  }

  /// Puts names in place of the numbers, whether or not `read` got to the end.
  void conclude() {
    for (GpuWork& work : timeline_.work) {
      work.name = kernel_name(work.name);
      work.device = gpu_of(dispatch_agents_[work.device]);
    }
    for (ApiCall& call : timeline_.calls) call.name = operation_name(call.name);
    for (const SdkRecord& copy : copies_) add_copy(copy);
    for (const SdkRecord& marker : markers_) add_marker(marker);
    for (Thread& thread : timeline_.threads) thread.process = process_;
    note_damage(timeline_, untimed_records_, "");
    conclude_rocprof(timeline_);
  }

 private:
  static Symbol operation_key(std::int64_t kind, std::int64_t operation) {
    return (static_cast<Symbol>(kind) << 16) | static_cast<std::uint16_t>(operation);
  }

  void take_metadata(std::string_view key) {
    if (key == "pid") {
      process_ = small_id(json_.integer());
    } else if (key == "node") {
      json_.for_each_member([&](std::string_view inner) {
        const bool is_host = inner == "hostname";
        const std::string_view value = json_.text();
        if (is_host) timeline_.host = to_clean_utf8(value);
      });
    } else {
      json_.skip();
    }
  }

  void take_agent() {
    constexpr int kGpuType = 2;
    std::int64_t handle = 0;
    std::map<std::string, std::string, std::less<>> members;
    json_.for_each_member([&](std::string_view key) {
      if (key == "id") {
        handle = take_handle(json_);
      } else {
        std::string& value = members[std::string(key)];
        value = json_.text();
      }
    });
    const auto number = [&](const char* key) { return parse_digits<int>(members[key]); };
    if (number("type") != kGpuType) return;
    const auto id =
        static_cast<std::uint32_t>(number("logical_node_type_id").value_or(std::ssize(gpus_)));
    gpus_[handle] = id;
    Device& device = timeline_.device(id);
    device.name = to_clean_utf8(members[members["product_name"].empty() ? "name" : "product_name"]);
    if (const auto units = number("cu_count")) device.multiprocessors = units;
  }

  void take_strings(std::string_view key) {
    if (key == "buffer_records") {
      std::int64_t kind = 0;
      json_.for_each_element([&] { take_operations(kind++); });
    } else if (key == "marker_api") {
      json_.for_each_element([&] { take_named("key", "value", marker_names_); });
    } else {
      json_.skip();
    }
  }

  void take_operations(std::int64_t kind) {
    json_.for_each_member([&](std::string_view /*key*/) {
      std::int64_t operation = 0;
      json_.for_each_element([&] { operations_[operation_key(kind, operation++)] = json_.text(); });
    });
  }

  void take_kernel_symbol() { take_named("kernel_id", "formatted_kernel_name", kernel_names_); }

  /// Takes an object that gives a number its name.
  void take_named(std::string_view number_key, std::string_view name_key,
                  std::unordered_map<std::int64_t, std::string>& names) {
    std::int64_t number = 0;
    std::string name;
    json_.for_each_member([&](std::string_view key) {
      if (key == number_key) {
        number = json_.integer().value_or(0);
      } else if (key == name_key || (key == "kernel_name" && name.empty())) {
        if (const std::string_view text = json_.text(); !text.empty()) name = text;
      } else {
        json_.skip();
      }
    });
    names[number] = std::move(name);
  }

  void take_records(std::string_view key) {
    const auto for_each_record = [&](const auto& add) {
      json_.for_each_element([&] {
        const SdkRecord record = take_sdk_record(json_);
        if (record.start_ns && record.end_ns) {
          add(record);
        } else {
          ++untimed_records_;
        }
      });
    };
    if (key == "kernel_dispatch") {
      for_each_record([&](const SdkRecord& record) { add_dispatch(record); });
    } else if (key == "hip_api" || key == "hsa_api" || key == "rccl_api") {
      for_each_record([&](const SdkRecord& record) { add_call(record); });
    } else if (key == "memory_copy") {
      for_each_record([&](const SdkRecord& record) { copies_.push_back(record); });
    } else if (key == "marker_api") {
      for_each_record([&](const SdkRecord& record) { markers_.push_back(record); });
    } else {
      json_.skip();
    }
  }

  /// Until `conclude`, the name is a kernel's id and the device an index into `dispatch_agents_`.
  void add_dispatch(const SdkRecord& record) {
    const auto [place, is_new] = agent_places_.try_emplace(record.agent, dispatch_agents_.size());
    if (is_new) dispatch_agents_.push_back(record.agent);
    timeline_.work.push_back(
        {.start_ns = *record.start_ns,
         .end_ns = *record.end_ns,
         .correlation = record.correlation,
         .name = static_cast<Symbol>(record.kernel),
         .device = place->second,
         .stream = static_cast<std::uint32_t>(record.stream.value_or(record.queue)),
         .shape = numbering_.shape(shape_of(record.size))});
  }

  /// Until `conclude`, the name is an `operation_key`.
  void add_call(const SdkRecord& record) {
    timeline_.calls.push_back({.start_ns = *record.start_ns,
                               .end_ns = *record.end_ns,
                               .correlation = record.correlation,
                               .name = operation_key(record.kind, record.operation),
                               .thread = numbering_.thread(0, record.thread)});
  }

  void add_copy(const SdkRecord& record) {
    const bool is_from_gpu = gpus_.contains(record.source_agent);
    if (!is_from_gpu && !gpus_.contains(record.agent)) return;
    const Symbol name = operation_name(operation_key(record.kind, record.operation));
    const bool is_between_gpus =
        is_from_gpu && gpus_.contains(record.agent) && record.agent != record.source_agent;
    timeline_.work.push_back({.start_ns = *record.start_ns,
                              .end_ns = *record.end_ns,
                              .correlation = record.correlation,
                              .bytes = std::max(record.bytes, kUnknownBytes),
                              .name = name,
                              .device = gpu_of(is_from_gpu ? record.source_agent : record.agent),
                              .stream = small_id(record.stream),
                              .kind = WorkKind::kCopy,
                              .direction = is_between_gpus
                                               ? CopyDirection::kPeerToPeer
                                               : copy_direction_in(timeline_.names[name])});
  }

  void add_marker(const SdkRecord& record) {
    const auto named = marker_names_.find(static_cast<std::int64_t>(record.correlation));
    if (named == marker_names_.end()) return;  // A call that names a thread, or pauses tracing.
    const std::string& call = operations_[operation_key(record.kind, record.operation)];
    RangeKind kind = RangeKind::kPushPop;
    if (contains(call, "Mark")) kind = RangeKind::kMark;
    if (contains(call, "RangeSt") || contains(call, "ProcessRange")) kind = RangeKind::kStartEnd;
    timeline_.ranges.push_back(
        {.start_ns = *record.start_ns,
         .end_ns = kind == RangeKind::kMark ? *record.start_ns : *record.end_ns,
         .name = intern_clean(timeline_.names, named->second),
         .thread = numbering_.thread(0, record.thread),
         .kind = kind});
  }

  std::uint32_t gpu_of(std::int64_t agent) {
    return gpus_.try_emplace(agent, static_cast<std::uint32_t>(agent)).first->second;
  }

  Symbol kernel_name(std::uint32_t id) {
    Symbol& symbol = kernel_symbols_[id];
    if (symbol != kNoSymbol) return symbol;
    const std::string& name = kernel_names_[id];
    return symbol = intern_kernel_name(timeline_.names,
                                       name.empty() ? fmt::format("kernel {}", id) : name);
  }

  Symbol operation_name(Symbol key) {
    std::string& name = operations_[key];
    if (name.empty()) name = fmt::format("operation {}:{}", key >> 16, key & 0xffff);
    return intern_clean(timeline_.names, name);
  }

  JsonScanner& json_;
  Timeline& timeline_;
  Numbering numbering_;
  std::uint32_t process_ = 0;
  std::int64_t untimed_records_ = 0;
  /// An agent's handle, and its number among the GPUs.
  std::map<std::int64_t, std::uint32_t> gpus_;
  std::map<std::int64_t, std::uint32_t> agent_places_;
  std::vector<std::int64_t> dispatch_agents_;
  std::unordered_map<Symbol, std::string> operations_;
  std::unordered_map<std::int64_t, std::string> kernel_names_;
  std::unordered_map<std::uint32_t, Symbol> kernel_symbols_;
  std::unordered_map<std::int64_t, std::string> marker_names_;
  BigVector<SdkRecord> copies_;
  BigVector<SdkRecord> markers_;
};

constexpr std::string_view kSdkKey = "rocprofiler-sdk-tool";
constexpr std::size_t kMostSdkProcesses = 4096;

void read_sdk_process(JsonScanner& json, Timeline& timeline) {
  SdkProcess process(json, timeline);
  try {
    process.read();
  } catch (const JsonEnded&) {
    note_truncation(timeline);
  }
  process.conclude();
}

std::vector<Timeline> read_rocprof_json(ProfileInput& input) {
  constexpr const char* kRemedy = "Copy the file again, or record again.";
  JsonScanner json(input.take_stream());
  std::vector<Timeline> timelines;
  const auto read_process = [&] {
    if (timelines.size() == kMostSdkProcesses) {
      throw InputError(
          fmt::format("it has more than {} processes", with_thousands(kMostSdkProcesses)),
          "Record fewer processes, or give each a file of its own.");
    }
    timelines.emplace_back().path = input.file().path;
    read_sdk_process(json, timelines.back());
    if (timelines.back().is_truncated) throw JsonEnded();
  };
  try {
    json.for_each_member([&](std::string_view key) {
      if (key == kSdkKey) {
        json.for_each_element(read_process);
      } else {
        json.skip();
      }
    });
    if (!json.has_ended()) throw JsonFault();
  } catch (const JsonEnded&) {
    if (!timelines.empty()) note_truncation(timelines.back());
  } catch (const JsonFault&) {
    throw InputError(fmt::format("this is not JSON at byte {}", json.offset()), kRemedy);
  }
  if (timelines.empty()) throw InputError("it holds no process", kRemedy);
  return timelines;
}

bool is_rocprof_json(ProfileInput& input) {
  const std::string_view head = trim(input.head());
  return head.starts_with('{') && contains(head.substr(0, 200), kSdkKey);
}

}  // namespace

const ProfileFormat kRocprofJson{
    .name = "rocprof", .recognises = is_rocprof_json, .read_several = read_rocprof_json};

}  // namespace gputally::profile
