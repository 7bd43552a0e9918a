#include "analysis/profile/vocabulary.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::profile {
namespace {

/// CUDA's driver sends smaller uploads along with its commands.
constexpr std::int64_t kLargestInlineCopyBytes = 65'536;

/// Whether a word of `name` begins one of these phrases, however the words are joined. So
/// `all_reduce` and `oneShotAllReduce` spell `allreduce`, and `small_reduce` does not.
bool spells(std::string_view name, WordList phrases) {
  const std::string letters = folded(name);
  std::size_t place = 0;
  char previous = ' ';
  for (const char c : name) {
    const bool is_capital = c != to_lower(c);
    const bool begins_word = !is_letter(previous) || (is_capital && previous == to_lower(previous));
    previous = c;
    if (place == letters.size() || to_lower(c) != letters[place]) continue;
    if (begins_word && starts_with_any(std::string_view(letters).substr(place), phrases))
      return true;
    ++place;
  }
  return false;
}

bool fits_any(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return matches_glob(pattern, name); });
}

bool names_a_loader(std::string_view name) {
  const std::string words = folded(range_stem(name));
  return contains(words, "dataloader") ||
         spells(name, {"dataload", "loaddata", "loadingdata", "loadbatch", "batchload", "nextbatch",
                       "getbatch", "fetchbatch", "batchfetch", "readbatch", "fetchdata",
                       "datafetch", "readdata", "batchgenerator", "dataiter", "iteratorgetnext",
                       "daligenericiterator", "inputpipeline"}) ||
         is_one_of(words, {"data", "loader", "loading", "dataset", "getdata", "datawait"});
}

/// NCCL's own ranges are not here: they only cover the launch of its kernels.
bool names_a_peer_wait(std::string_view name) {
  const std::string text = lower(name);
  if (starts_with_any(text, {"mpi_", "pmpi_"})) {
    return contains_any(text, {"send", "recv", "wait", "probe", "barrier", "bcast", "reduce",
                               "gather", "scatter", "alltoall", "scan", "fence"});
  }
  return starts_with_any(text, {"gloo:", "mpi:", "ucc:", "shmem_barrier", "nvshmem_barrier"}) ||
         is_one_of(folded(text), {"barrier", "c10dbarrier", "c10dmonitoredbarrier"}) ||
         (contains(text, "distributed_c10d.py") && text.ends_with("barrier"));
}

/// AMD's Tensile names its types in the fourth field: `Cijk_Ailk_Bljk_SB_...`.
MatrixPrecision tensile_precision(std::string_view kernel) {
  for (int field = 0; field < 3; ++field) take_until(kernel, '_');
  if (kernel.starts_with('S')) return MatrixPrecision::kFp32;
  return starts_with_any(kernel, {"H", "B", "F8", "I8"}) ? MatrixPrecision::kLow
                                                         : MatrixPrecision::kNone;
}

template <typename Verdict>
Verdict remembered(std::optional<Verdict>& slot, const auto& judge) {
  if (!slot) slot = judge();
  return *slot;
}

}  // namespace

CallRole call_role(std::string_view name) {
  if (contains(name, "GraphLaunch")) return CallRole::kGraphLaunch;
  if (contains(name, "Launch") && contains(name, "Kernel")) return CallRole::kLaunch;
  if (name == "cudaLaunch" || name.starts_with("cudaLaunch_")) return CallRole::kLaunch;
  if (contains(name, "BeginCapture")) return CallRole::kBeginCapture;
  if (contains(name, "EndCapture")) return CallRole::kEndCapture;
  if (contains(name, "Graph")) return CallRole::kOther;
  if (contains(name, "Memcpy")) return CallRole::kCopy;
  if (contains_any(name, {"Synchronize", "EventQuery", "StreamQuery"})) return CallRole::kSync;
  if (contains_any(name, {"Malloc", "Alloc", "Free", "HostRegister", "HostUnregister", "ModuleLoad",
                          "LibraryLoad", "MemCreate", "MemMap", "MemUnmap", "MemRelease"})) {
    return CallRole::kSetUp;
  }
  return CallRole::kOther;
}

HostRole host_role(std::string_view name) {
  if (names_a_loader(name)) return HostRole::kLoader;
  return names_a_peer_wait(name) ? HostRole::kPeer : HostRole::kOther;
}

// The libraries rename their kernels every few releases, so any mention will do.
bool is_collective(std::string_view kernel) {
  const std::string_view function = kernel.substr(0, kernel.find('<'));
  // torch.compile names a kernel after the operators around it: `triton_poi_fused_all_reduce_0`.
  if (function.starts_with("triton_") && contains(function, "_fused_")) return false;
  return contains_any(lower(function),
                      {"nccl", "rccl", "hccl", "xccl", "oneccl", "msccl", "nvshmem", "rocshmem",
                       "deep_ep", "cross_device_reduce", "userbuffers"}) ||
         spells(function, {"allreduce", "allgather", "reducescatter", "alltoall", "all2all"});
}

MatrixPrecision matrix_precision(std::string_view kernel) {
  if (kernel.starts_with("Cijk_")) return tensile_precision(kernel);
  const std::string text = lower(kernel);
  if (!contains_any(text,
                    {"gemm", "matmul", "convolve", "conv2d", "conv3d", "fprop", "dgrad", "wgrad",
                     "scudnn", "hcudnn", "884cudnn", "1688cudnn", "nvjet", "flash", "fmha"})) {
    return MatrixPrecision::kNone;
  }
  if (contains_any(text,
                   {"half", "f16", "fp16", "bfloat", "hgemm", "hcudnn", "h884", "h1688", "16816",
                    "s884", "fp8", "e4m3", "e5m2", "int8", "imma", "nvjet", "flash"})) {
    return MatrixPrecision::kLow;
  }
  if (contains_any(text, {"tf32", "s1688"})) return MatrixPrecision::kTf32;
  return contains_any(text, {"sgemm", "scudnn", "<float", "f32", "fp32"}) ? MatrixPrecision::kFp32
                                                                          : MatrixPrecision::kNone;
}

bool awaits_input(std::string_view os_call) {
  return contains_any(os_call, {"poll", "select", "wait", "read", "recv", "futex", "fork"}) &&
         (!os_call.starts_with("pthread_") || contains(os_call, "wait"));
}

std::string_view range_stem(std::string_view name) {
  // PyTorch's automatic NVTX ranges end in `, seq = 12, op_id = 345`.
  for (const std::string_view field : {", seq = ", ", op_id = ", ", sizes = "})
    name = name.substr(0, name.find(field));
  const std::size_t last = name.find_last_not_of("0123456789 #:=_-/");
  const bool has_counter =
      last != std::string_view::npos && std::ranges::any_of(name.substr(last), is_digit);
  return has_counter ? name.substr(0, last + 1) : name;
}

bool is_transfer(const GpuWork& work) {
  return work.direction == CopyDirection::kHostToDevice ||
         work.direction == CopyDirection::kDeviceToHost;
}

bool is_pageable(const GpuWork& work) {
  return is_transfer(work) &&
         (work.source == MemoryKind::kPageable || work.destination == MemoryKind::kPageable);
}

bool is_bulk_pageable(const GpuWork& work) {
  if (!is_pageable(work)) return false;
  return work.bytes == kUnknownBytes ? work.duration_ns() > 10 * kMicrosecondNs
                                     : work.bytes > kLargestInlineCopyBytes;
}

Vocabulary::Vocabulary(const Timeline& timeline, const DiagnosisOptions& options)
    : names_(timeline.names),
      options_(options),
      collectives_(names_.size()),
      precisions_(names_.size()),
      call_roles_(names_.size()),
      host_roles_(names_.size()),
      roles_of_stems_(names_.size()),
      stem_by_name_(names_.size()) {}

TimeUse Vocabulary::class_of(const GpuWork& work) const {
  if (work.kind == WorkKind::kCopy || work.kind == WorkKind::kMemset) return TimeUse::kMemory;
  const bool communicates = remembered(collectives_[work.name], [&] {
    return is_collective(names_[work.name]) || fits_any(options_.collectives, names_[work.name]);
  });
  return communicates ? TimeUse::kCommunication : TimeUse::kCompute;
}

MatrixPrecision Vocabulary::precision_of(const GpuWork& work) const {
  if (class_of(work) != TimeUse::kCompute) return MatrixPrecision::kNone;
  return remembered(precisions_[work.name], [&] { return matrix_precision(names_[work.name]); });
}

CallRole Vocabulary::role_of(const ApiCall& call) const {
  return remembered(call_roles_[call.name], [&] { return call_role(names_[call.name]); });
}

HostRole Vocabulary::host_role_of(Symbol name) const {
  return remembered(host_roles_[name], [&] {
    if (fits_any(options_.loaders, names_[name])) return HostRole::kLoader;
    const Symbol stem = stem_of(name);
    return remembered(roles_of_stems_[stem], [&] { return host_role(stems_[stem]); });
  });
}

Symbol Vocabulary::stem_of(Symbol name) const {
  return remembered(stem_by_name_[name], [&] { return stems_.intern(range_stem(names_[name])); });
}

}  // namespace gputally::profile
