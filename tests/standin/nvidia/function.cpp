#include "function.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace standin {
namespace {

std::atomic<int> starts = 0;

std::string_view short_name(std::string_view symbol) {
  symbol.remove_prefix(
      std::string_view(symbol.starts_with("nvmlDevice") ? "nvmlDevice" : "nvml").size());
  return symbol.substr(0, symbol.find("_v"));
}

void sleep_s(double duration_s) {
  std::this_thread::sleep_for(std::chrono::duration<double>(duration_s));
}

}  // namespace

Function::Function(std::string_view symbol, std::size_t number)
    : name_(short_name(symbol)), counter_(&machine().state->counters.at(number)) {
  const auto is_in = [&](const auto& names) {
    return names.contains(symbol) || names.contains(name_);
  };
  is_missing_ = is_in(machine().missing) || (!machine().only.empty() && !is_in(machine().only));
  name_.copy(counter_->function.data(), counter_->function.size());
}

nvmlReturn_t Function::enter() const {
  std::atomic_ref(counter_->calls).fetch_add(1, std::memory_order_relaxed);
  if (starts == 0 && !name_.starts_with("Init")) return NVML_ERROR_UNINITIALIZED;
  return injected(machine().errors, name_);
}

nvmlReturn_t Function::reach(const Gpu& gpu, std::string_view name) {
  if (gpu.latency_s > 0) sleep_s(gpu.latency_s);
  double now_s = machine().now_s();
  while (now_s >= gpu.time_of(kHang) && now_s < gpu.time_of(kWake)) {
    sleep_s(0.01);
    now_s = machine().now_s();
  }
  return now_s >= gpu.time_of(kLost) ? NVML_ERROR_GPU_IS_LOST : injected(gpu.errors, name);
}

nvmlReturn_t injected(const Errors& errors, std::string_view name) {
  const auto found = errors.find(name);
  return found != errors.end() ? found->second : NVML_SUCCESS;
}

nvmlReturn_t start() {
  ++starts;
  return NVML_SUCCESS;
}

nvmlReturn_t shut_down() {
  --starts;
  return NVML_SUCCESS;
}

}  // namespace standin
