#pragma once

#include <array>
#include <span>
#include <string_view>

#include "support/reflection.hpp"

namespace cudactl::catalog {

/// What must be done after an Xid. For `reset_gpu` and the later values, the GPU cannot be trusted
/// until then.
enum class XidAction { none, restart_application, reset_gpu, reboot, check_power };

constexpr auto enum_names(XidAction /*of*/) {
  return std::array{"none", "restart the application", "reset the GPU", "reboot",
                    "check the power"};
}

/// What a serious Xid leaves behind until the GPU is reset. Its absence shows the cure.
enum class XidTrace {
  none,
  memory_errors,  ///< A count of uncorrectable errors, or a pending remap.
  link_down,      ///< An NVLink that is down, or has counted errors.
  halt,           ///< The GPU runs no kernel.
};

/// One or more Xids that mean the same.
struct Xid {
  std::array<int, 20> numbers;  ///< Zeros fill the rest.
  std::string_view meaning;     ///< A clause: "the GPU has fallen off the bus".
  std::string_view cause_id;
  XidAction action = XidAction::none;
  XidTrace leaves = XidTrace::none;
  /// The driver sets a recovery action for it, by NVIDIA's catalog and the module's source.
  bool sets_recovery = false;
  /// Only the text of its line tells whether it is harmless. The row has the worse case.
  bool text_decides = false;
  std::string_view fix;      ///< Set only where this Xid allows a narrower fix than its cause's.
  bool consequence = false;  ///< It follows another Xid, which is the cause.
};

/// Numbers up to this one that have no row are retired or reserved.
inline constexpr int last_xid = 176;

/// The actions are those of NVIDIA's Xid catalog of October 2025, where it gives one.
std::span<const Xid> xids();

/// What Xid 154 may ask for, in the order of the driver's numbers for these recoveries.
std::span<const Xid> xid_recoveries();

/// The rows for reports that their number alone does not identify.
namespace xid_rows {
extern const Xid retired, unknown;
extern const Xid nvlink_non_fatal;
extern const Xid nvswitch_fatal, nvswitch_non_fatal, nvswitch_thermal, nvswitch_detail;
}  // namespace xid_rows

}  // namespace cudactl::catalog
