#pragma once

#include <string_view>
#include <type_traits>

#include "machine.hpp"

namespace standin {

/// One call about a GPU or a slice of it.
struct Call {
  const Unit& unit;
  const Gpu& gpu;
  double time_s;
};

/// What happens before any function's own work: counting, delays and injected errors.
class Function {
 public:
  /// Goes by `symbol` less `nvml`, `Device` and its version: `GetPowerUsage`, `Init`.
  Function(std::string_view symbol, std::size_t number);

  [[nodiscard]] bool is_missing() const { return is_missing_; }

  /// A body that takes a `Call` in place of a handle is about that device.
  template <typename... Parameters, typename... Arguments>
  nvmlReturn_t answer(nvmlReturn_t (*body)(const Call&, Parameters...), nvmlDevice_t device,
                      Arguments... arguments) const {
    if (const nvmlReturn_t status = enter(); status != NVML_SUCCESS) return status;
    if (device == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    const auto& unit = *reinterpret_cast<const Unit*>(device);
    if (const nvmlReturn_t status = reach(*unit.gpu, name_); status != NVML_SUCCESS) return status;
    return body({.unit = unit, .gpu = *unit.gpu, .time_s = machine().now_s()}, arguments...);
  }

  template <typename... Parameters>
  nvmlReturn_t answer(nvmlReturn_t (*body)(Parameters...),
                      std::type_identity_t<Parameters>... arguments) const {
    const nvmlReturn_t status = enter();
    return status == NVML_SUCCESS ? body(arguments...) : status;
  }

  /// Takes as long as the GPU does, and fails as it would.
  static nvmlReturn_t reach(const Gpu& gpu, std::string_view name);

 private:
  [[nodiscard]] nvmlReturn_t enter() const;

  std::string_view name_;
  SharedState::Counter* counter_;
  bool is_missing_;
};

nvmlReturn_t injected(const Errors& errors, std::string_view name);

nvmlReturn_t start();
nvmlReturn_t shut_down();

}  // namespace standin

/// Exports `symbol`, with the type that nvml.h gives it. It is an indirect function, whose address
/// the loader asks for, so that a description can make it missing for `dlsym`.
#define STANDIN_EXPORT(symbol, body)                                              \
  extern "C" decltype(&(symbol)) resolve_##symbol() {                             \
    static const standin::Function function(#symbol, __COUNTER__);                \
    if (function.is_missing()) return nullptr;                                    \
    return [](auto... arguments) { return function.answer(body, arguments...); }; \
  }                                                                               \
  extern "C" [[gnu::visibility("default"), gnu::ifunc("resolve_" #symbol)]] decltype(symbol) symbol
