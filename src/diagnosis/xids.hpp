#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalog/cause.hpp"
#include "catalog/xids.hpp"
#include "host/kernel_log.hpp"

namespace cudactl::diagnosis {

using catalog::XidAction;

/// What an Xid or SXid means: its row in the table of Xids, joined with its cause's.
struct XidClass {
  const catalog::Cause* cause = nullptr;  ///< Set by `classify` and `find_xid`.
  std::string_view meaning;               ///< A clause: "the GPU has fallen off the bus".
  catalog::Fault fault = catalog::Fault::unknown;
  XidAction action = XidAction::none;
  catalog::XidTrace leaves = catalog::XidTrace::none;
  bool sets_recovery = false;
  std::string_view next_step;  ///< Sentences.
  bool consequence = false;    ///< It follows another Xid, which is the cause.
  /// The Xid that its text names as the cause. The other members are then that one's.
  std::optional<int> caused_by;
  bool known = true;  ///< It is in NVIDIA's catalog.
  /// False if it may be harmless, and the text that would tell is missing, as in NVML's events.
  bool certain = true;

  /// The meaning, with the Xid that it follows.
  std::string clause() const;
  bool serious() const { return action >= XidAction::reset_gpu; }
  bool has_own_fix() const { return next_step != cause->fix; }
};

/// What this report means, given its text where that decides: whether an NVLink or NVSwitch error
/// was fatal, which recovery Xid 154 asks for, and which earlier Xid caused this one.
XidClass classify(const host::XidMessage& xid);

/// What the number alone means. Where the text decides, this is the worse case.
std::optional<XidClass> find_xid(int number);

}  // namespace cudactl::diagnosis
