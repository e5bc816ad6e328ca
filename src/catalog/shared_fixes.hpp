#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>

/// The sentences that several fixes share, so that each is worded once.
namespace cudactl::fix {

// The hardware.
inline constexpr char drain_and_reset[] = "Drain the node and reset the GPU, or reboot.";
inline constexpr char drain_and_reboot[] = "Drain the node and reboot it.";
inline constexpr char reboot_fabric[] =
    "Drain the node and reboot it, so that the GPUs and switches start together.";
inline constexpr char replace_if_it_recurs[] = "If it recurs, replace the GPU.";
inline constexpr char replace_if_slow[] = "If it stays slow, replace the GPU.";
inline constexpr char service_links[] = "If it recurs, have the GPU and its links serviced.";
inline constexpr char tell_vendor[] =
    "If it recurs, give the vendor the output of nvidia-bug-report.sh.";
inline constexpr char reseat_card[] = "Reseat the card and its riser.";
inline constexpr char nothing_due[] = "Nothing is due now.";
inline constexpr char restart_virtual_machine[] = "Restart the virtual machine.";

// The driver.
inline constexpr char update_if_it_recurs[] = "If it recurs, update the driver.";
inline constexpr char reinstall_if_it_recurs[] = "If it recurs, reinstall the driver.";
inline constexpr char update_for_firmware[] =
    "If it recurs, update the driver, which brings the GSP firmware with it.";
inline constexpr char suspect_firmware[] =
    "The usual cause is GSP firmware that has stopped answering (Xid 119); if it recurs, update "
    "the driver.";
inline constexpr char hold_packages[] =
    "Hold the driver's packages, so that automatic upgrades leave them alone.";
inline constexpr char restart_imex[] = "Stop the jobs that span nodes, and restart nvidia-imex.";
inline constexpr char install_nvml[] = "Install the driver's libnvidia-ml.so.1.";

// The job.
inline constexpr char run_again[] = "Run the program again.";
inline constexpr char match_driver[] =
    "Update the driver, or install a build for the CUDA version that it supports; "
    "'cudactl env' names one.";
inline constexpr char build_for_gpu[] =
    "Run 'cudactl jit FILE', or 'cudactl env' for Python, and install or build a version "
    "for this GPU.";
inline constexpr char install_cuda_build[] = "Run 'cudactl env', which names the build to install.";
inline constexpr char correct_value[] = "Correct the value.";
inline constexpr char give_capabilities[] =
    "Start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility.";
inline constexpr char unlock_memory[] =
    "Raise the job's limit on locked memory (ulimit -l unlimited).";
inline constexpr char save_baseline[] = "If the change is meant, save a new baseline.";

// Where to look next.
inline constexpr char find_cause[] = "Find the cause.";
inline constexpr char run_doctor[] = "Run 'cudactl doctor' in the same place.";
inline constexpr char run_doctor_at_start[] = "At start-up, run 'cudactl doctor'.";
inline constexpr char run_sanitizer[] = "Run the program under compute-sanitizer.";
inline constexpr char look_for_xid[] =
    "Look for an Xid in the kernel log ('sudo dmesg | cudactl explain').";
inline constexpr char look_for_earlier_xid[] = "Look for an Xid before it.";

/// A string literal in a form that can be a template argument.
template <std::size_t Size>
struct Sentence {
  consteval Sentence(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }

  char text[Size]{};
};

template <Sentence... Parts>
inline constexpr auto joined_text = [] {
  std::array<char, (sizeof Parts.text + ...)> all{};
  std::size_t size = 0;
  for (const char* part : {+Parts.text...}) {
    if (size > 0) all[size++] = ' ';
    while (*part != '\0') all[size++] = *part++;
  }
  return all;
}();

/// Joins sentences at compile time, for a constant table: `fix::of<fix::run_again, "Then look.">`.
template <Sentence... Parts>
inline constexpr const char* of = joined_text<Parts...>.data();

/// For a GPU that has given wrong results, or has counted an error that it could not correct.
inline constexpr const char* for_faulty_gpu = of<drain_and_reset, replace_if_it_recurs>;

}  // namespace cudactl::fix
