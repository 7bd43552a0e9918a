#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gputally/devices.hpp>
#include <gputally/error.hpp>
#include <gputally/measurement.hpp>

namespace gputally {

namespace meter {
class Sampler;
struct MeterState;
struct WindowState;
}  // namespace meter

/// A stretch of time whose energy can be read. Copies are the same window, which may be used from
/// any thread, after `fork`, and after its meter is gone.
class Window {
 public:
  /// There is no move, so there is no empty window.
  Window(const Window&) = default;
  Window& operator=(const Window&) = default;

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] bool is_open() const;
  /// So far, if it is open.
  [[nodiscard]] double elapsed_s() const;

  /// Counts samples, tokens or other work, before or after the end.
  void add_units(double count) const;
  /// Never waits. A second call does nothing.
  void end() const;
  /// Ends it without telling `MeterOptions::on_window_end`.
  void cancel() const;

  /// Up to now, if it is open. Waits for the counters' next tick if they have not yet passed the
  /// end.
  [[nodiscard]] Measurement read() const;
  /// Whether it has ended and `read` would not wait.
  [[nodiscard]] bool is_ready() const;

 private:
  friend class Meter;
  explicit Window(std::shared_ptr<meter::WindowState> state) : state_(std::move(state)) {}

  std::shared_ptr<meter::WindowState> state_;
};

/// Ends with its scope. Copy it to a `Window` to read it afterwards.
class [[nodiscard]] ScopedWindow : public Window {
 public:
  explicit ScopedWindow(const Window& window) : Window(window) {}
  ScopedWindow(const ScopedWindow&) = delete;
  ScopedWindow& operator=(const ScopedWindow&) = delete;
  ~ScopedWindow() { end(); }
};

struct MeterOptions {
  DeviceSelection devices;
  /// The mean time between readings of power and utilisation.
  double interval_s = 0.1;
  /// A timeline keeps so many recent points whole, and as many again for all before them.
  std::size_t timeline_points = 1024;
  /// For each GPU, in place of what the meter sees.
  std::optional<double> idle_power_w;
  /// Called before each edge, to wait for queued GPU work: `cudaDeviceSynchronize`, for example.
  /// Must not throw.
  std::function<void()> synchronise;
  /// Called by the thread that ends a window. Must not throw.
  std::function<void(const Window&)> on_window_end;
};

/// Measures the devices that the process can see. Meters on the same devices share one thread,
/// which makes every call to a driver. Safe to use from any thread, and after `fork`.
class Meter {
 public:
  /// With nothing to measure it still times windows, and `warnings` says why. Throws `Error` for an
  /// impossible option, such as a GPU that is not there.
  explicit Meter(MeterOptions options = {});
  Meter(std::shared_ptr<meter::Sampler> sampler, MeterOptions options);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  /// GPUs first, in the job's order.
  [[nodiscard]] const std::vector<DeviceInfo>& devices() const;
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// These windows may share a name, nest and overlap.
  ScopedWindow window(std::string name) const { return ScopedWindow(start(std::move(name))); }
  [[nodiscard]] Window start(std::string name) const;

  // NOLINTBEGIN(modernize-use-nodiscard): the name is handle enough
  /// These are known by name, so that one function can begin what another ends. Each throws
  /// `Error` if the name is open when it should not be, or is not when it should.
  Window begin(const std::string& name) const;
  Window end(const std::string& name) const;
  // NOLINTEND(modernize-use-nodiscard)
  [[nodiscard]] std::optional<Window> find(const std::string& name) const;

  /// The readings of the whole device, oldest first. `metric` is a key such as `power_w` or
  /// `gpu_temperature_c`; docs/library.md lists them.
  [[nodiscard]] std::vector<TimelinePoint> timeline(std::size_t device,
                                                    std::string_view metric) const;
  /// The mean watts behind the windows, apportioned as they are: value times span is energy.
  [[nodiscard]] std::vector<TimelinePoint> energy_timeline(std::size_t device) const;
  /// Missing if the device has no such sensor, or its last reading failed.
  [[nodiscard]] std::optional<double> latest(std::size_t device, std::string_view metric) const;

  /// For gputally's own commands.
  [[nodiscard]] meter::Sampler& sampler() const;

 private:
  std::shared_ptr<meter::MeterState> state_;
};

}  // namespace gputally
