#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnosis/evidence.hpp"

/// The fixes that depend on the GPU, and on where the process stands. A fix has a premise: it is
/// printed only where the evidence shows that it is possible and not yet done.
namespace cudactl::diagnosis {

/// "sudo nvidia-smi -i 0000:3b:00.0 OPTIONS". Never by index: a container counts its own GPUs.
std::string smi_command(const Gpu& gpu, std::string_view options);
/// Advises a reset where nvidia-smi can do one, and otherwise a reboot.
Finding with_reset(Finding finding, const Gpu& gpu, std::string_view if_it_recurs);
/// What to look at when the clocks are throttled for these of NVML's reasons.
std::string throttling_fix(const nvml::ClockReasons& reasons);

/// Records `cause` as the reason, with its fix narrowed to what this machine shows.
Finding with_fix_for(Finding finding, const Evidence& evidence, const catalog::Cause& cause,
                     const Gpu& gpu);
/// The same for the cause of an Xid, unless the Xid has a fix of its own.
Finding with_fix_for(Finding finding, const Evidence& evidence, const XidClass& xid,
                     const Gpu& gpu);
/// For an Xid that comes while a GPU is watched, when there is no snapshot: records its number, its
/// cause as the reason, and its fix.
Finding with_xid(Finding finding, const host::XidMessage& xid, const Gpu& gpu);

/// How to give this kind of container GPUs.
Finding with_gpus_for_container(Finding finding, const Evidence& evidence);
/// "docker run OPTIONS IMAGE", or podman's; nothing for engines that are not started that way.
std::vector<std::string> run_command(const host::Platform& platform, std::string_view options);
/// Changes the settings of the systemd service that this process belongs to.
Finding with_service_change(Finding finding, const host::Platform& platform,
                            std::string_view change);

/// How to raise one of ulimit's limits to `wanted`, or to none: `ulimit` cannot pass the hard one.
Finding with_raise(Finding finding, const host::Platform& platform, const host::Limit& limit,
                   char flag, const char* name, std::optional<std::uint64_t> wanted);

/// Outside a container, what would be an image's to mend is the host's. Inside one, this says
/// where a command for the host is to be run, and spares one for the image the sudo that images
/// lack.
Finding fitted_to(const host::Platform& platform, Finding finding);

/// Adds what a vendor asks for before it replaces a GPU, to each finding that may come to that.
void add_vendor_details(Findings& findings, const Inventory& inventory);
bool may_need_vendor(const Finding& finding);

}  // namespace cudactl::diagnosis
