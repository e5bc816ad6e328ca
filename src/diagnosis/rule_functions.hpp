#pragma once

#include "diagnosis/rules.hpp"

namespace cudactl::diagnosis {

using Cause = std::optional<Finding>;

/// Starts a rule's finding.
template <typename... Args>
Finding problem(Status status, fmt::format_string<Args...> format, Args&&... args) {
  return FindingMaker{status}("", format, std::forward<Args>(args)...);
}

// library_rules.cpp
Cause library_unloadable(const Evidence&);
Cause library_off_path(const Evidence&);
Cause only_nvml_injected(const Evidence&);
Cause library_missing(const Evidence&);
Cause stub_loaded(const Evidence&);
Findings stub_as_link_name(const Evidence&);
Cause compat_shadows_driver(const Evidence&);
Cause versions_differ(const Evidence&);
Findings nvml_version_differs(const Evidence&);
Cause driver_too_old(const Evidence&);
Cause jit_library_missing(const Evidence&);

// environment_rules.cpp
Cause no_visible_device(const Evidence&);
Findings doubtful_visible_devices(const Evidence&);
Cause invalid_device_order(const Evidence&);
Findings ambiguous_device_order(const Evidence&);
Cause address_space_limited(const Evidence&);
Cause open_files_limited(const Evidence&);
Cause system_call_refused(const Evidence&);
Cause jit_disabled(const Evidence&);
Findings debug_variables(const Evidence&);
Findings jit_cache_unusable(const Evidence&);

// kernel_rules.cpp
Cause driver_hung(const Evidence&);
Findings nvml_hung(const Evidence&);
Cause driver_crashed(const Evidence&);
Findings nvml_crashed(const Evidence&);
Cause module_not_loaded(const Evidence&);
Cause nodes_denied_by_cgroup(const Evidence&);
Cause nodes_not_permitted(const Evidence&);
Cause nodes_missing(const Evidence&);
Cause uvm_unavailable(const Evidence&);
Cause hmm_fails(const Evidence&);

// gpu_rules.cpp
Cause no_hardware(const Evidence&);
Cause only_empty_mig(const Evidence&);
Findings empty_mig(const Evidence&);
Cause fabric_not_ready(const Evidence&);
Cause device_busy(const Evidence&);
Cause mps_unreachable(const Evidence&);

// loss_rules.cpp
Cause needed_gpu_lost(const Evidence&);
Findings lost_gpus(const Evidence&);

// health_rules.cpp
Cause ecc_error_met(const Evidence&);
Findings ecc_errors(const Evidence&);
Findings degraded_links(const Evidence&);
Findings throttled_clocks(const Evidence&);

}  // namespace cudactl::diagnosis
