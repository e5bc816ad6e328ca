#pragma once

#include <array>
#include <optional>

#include "host/nvml.hpp"
#include "support/value.hpp"

namespace cudactl::host {

/// Asks NVML about one GPU. An answer that feeds several fields is fetched once.
class StateReader {
 public:
  StateReader(const Nvml& nvml, nvml::Handle gpu, int index)
      : nvml_{&nvml}, gpu_{gpu}, index_{index} {}

  int index() const { return index_; }

  template <typename T = unsigned, typename... Args>
  std::optional<T> get(const char* function, Args... args) const {
    return nvml_->get<T>(function, gpu_, args...);
  }
  Value text(const char* function) const { return nvml_->get_text(function, gpu_); }
  Value flag(const char* function) const;
  /// For a setting that has a current and a pending value: the current.
  Value mode(const char* function) const;
  Value watts(const char* function) const;
  Value ecc_errors(int kind, int period) const;

  Value memory(unsigned long long nvml::Memory::* part);
  Value utilization(unsigned nvml::Utilization::* part);
  enum class Remap { correctable, uncorrectable, pending, failed };
  Value remapping(Remap part);

  Value performance_state() const;
  Value clock_reasons() const;
  Value fabric_state() const;
  Value mig_instances() const;
  Value processes() const;

 private:
  template <typename T>
  using Cached = std::optional<std::optional<T>>;

  const Nvml* nvml_;
  nvml::Handle gpu_;
  int index_;
  Cached<nvml::Memory> memory_;
  Cached<nvml::Utilization> utilization_;
  Cached<std::array<unsigned, 4>> remapping_;
};

}  // namespace cudactl::host
