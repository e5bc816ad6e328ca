#include "catalog/errors.hpp"

#include "catalog/kernel_patterns.hpp"
#include "diagnosis/driver_messages.hpp"
#include "diagnosis/xids.hpp"
#include "harness/testing.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"

using namespace cudactl;

namespace {

struct Declared {
  std::string name;
  int number;
  bool ends_the_process;
};

/// The constants of an enumeration in one of the toolkit's headers.
std::vector<Declared> declared_in(const std::string& header, std::string_view prefix) {
  std::vector<Declared> all;
  std::string comment;
  for (const std::string& line :
       split(read_file(test::test_directory() + "/toolkit_include/" + header).value(), '\n')) {
    if (contains(line, "/**")) comment.clear();
    comment += line;
    const Words parts = words(replace_all(line, ",", " "));
    if (parts.size() < 3 || !parts[0].starts_with(prefix) || parts[1] != "=") continue;
    all.push_back({parts[0], to_number<int>(parts[2]).value(), contains(comment, "relaunched")});
  }
  return all;
}

}  // namespace

TEST_CASE("the table has every error of the toolkit's headers") {
  for (const bool driver : {true, false}) {
    const auto all =
        driver ? declared_in("cuda.h", "CUDA_ERROR_") : declared_in("driver_types.h", "cudaError");
    CHECK(all.size() > 80);
    for (const auto& [name, number, ends_the_process] : all) {
      CAPTURE(name);
      const catalog::CudaError* error = catalog::find_error(number);
      REQUIRE(error != nullptr);
      CHECK((driver ? error->driver_name : error->runtime_name) == name);
      CHECK(catalog::find_error_named(name) == error);
      // The two limits of the device runtime only say that a kernel has to be launched anew.
      if (ends_the_process && number != 68 && number != 69) CHECK(error->sticky);
    }
  }
}

TEST_CASE("each Xid has one entry, with the action of NVIDIA's catalog") {
  std::vector<int> listed;
  for (const auto& entry : catalog::xids()) {
    std::ranges::copy_if(entry.numbers, std::back_inserter(listed), [](int n) { return n != 0; });
  }
  for (const int number : listed) CHECK(std::ranges::count(listed, number) == 1);
  CHECK(std::ranges::max(listed) == catalog::last_xid);

  using enum diagnosis::XidAction;
  const std::pair<diagnosis::XidAction, std::vector<int>> catalog[]{
      {restart_application, {8,  11, 13, 25, 31, 32, 39, 41, 60,  68,  72,  75,
                             77, 80, 82, 86, 88, 89, 94, 96, 105, 126, 135, 139}},
      {none,
       {37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161}},
      {reset_gpu, {46, 48, 62, 64, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158}},
      {reboot, {79, 151}},
      {check_power, {54}}};
  for (const auto& [action, numbers] : catalog) {
    for (const int number : numbers)
      CHECK_MESSAGE(diagnosis::find_xid(number)->action == action, number);
  }
}

TEST_CASE("the line decides how bad an NVLink, NVSwitch or recovery report is") {
  const auto is_serious = [](const std::string& line) {
    return diagnosis::classify(host::parse_xid(line).value()).serious();
  };
  const std::string gpu = "NVRM: Xid (PCI:0000:1b:00 GPU-I:05): ";
  CHECK(is_serious(gpu + "149, NETIR_LINK_EVT Fatal XC0 i0 Link 00"));
  CHECK_FALSE(is_serious(gpu + "145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 00"));
  CHECK(is_serious(gpu + "74, NVLink: fatal error detected on link 2(0x10000, 0x0)"));
  CHECK_FALSE(is_serious(gpu + "74, NVLink: fatal error detected on link 2(0x800000, 0x0)"));
  CHECK(is_serious(gpu +
                   "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"));
  CHECK_FALSE(is_serious(
      gpu + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"));
  CHECK(is_serious(
      "nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 LTSSM Fault Up"));
  CHECK_FALSE(is_serious("nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 12028, Non-fatal, Link 32"));
}

TEST_CASE("the line also decides which cause a report points to") {
  const auto cause_of = [](const std::string& line) {
    return diagnosis::classify(host::parse_xid(line).value()).cause->id;
  };
  const std::string nvswitch = "nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): ";
  CHECK(cause_of(nvswitch + "20034, Fatal, Link 30 LTSSM Fault Up") == "nvswitch.fatal");
  CHECK(cause_of(nvswitch + "12028, Non-fatal, Link 32") == "nvlink.recovered");
  CHECK(cause_of("NVRM: Xid (PCI:0000:1b:00): 250, new") == "xid.unknown");
  CHECK(cause_of("NVRM: Xid (PCI:0000:1b:00): 45, channel 0x8 caused by previous Xid 79") ==
        "hardware.lost");
  CHECK(cause_of("NVRM: Xid (PCI:0000:1b:00): 45, Ch 00000008") == "program.notice");
}

TEST_CASE("without its line, an Xid is certain only if the number says all") {
  for (const int number : {74, 145, 154})
    CHECK_FALSE(diagnosis::classify({.number = number}).certain);
  for (const int number : {48, 79, 136}) CHECK(diagnosis::classify({.number = number}).certain);
  CHECK(diagnosis::classify({.number = 145, .text = "RLW_SRC_TRACK Fatal XC0"}).certain);
}

TEST_CASE("a failure that no rule explains quotes the table") {
  const Value finding = test::Rig{"fail=cuInit:103"}.run("check --json").finding("cuda.error");
  CHECK_HAS(finding["evidence"].text(), catalog::find_error(103)->advice.usual_causes);
}

TEST_CASE("each kernel pattern's sample is recognized as that pattern's cause") {
  for (const catalog::KernelPattern& pattern : catalog::kernel_patterns()) {
    CAPTURE(pattern.sample);
    CHECK(contains(pattern.sample, pattern.phrase));
    const auto message = diagnosis::recognize(pattern.sample);
    REQUIRE(message.has_value());
    CHECK(message->cause->id == pattern.cause_id);
  }
}

TEST_CASE("each Xid and error points to a cause with a fix, whose exit status fits") {
  for (int number = 1; number <= catalog::last_xid; ++number) {
    CAPTURE(number);
    const diagnosis::XidClass xid = diagnosis::find_xid(number).value();
    CHECK_FALSE(xid.next_step.empty());
    CHECK((xid.cause->exit == ExitStatus::ok) == (xid.action == diagnosis::XidAction::none));
    if (xid.serious()) CHECK(xid.cause->exit >= ExitStatus::driver_died);
  }
  for (const catalog::CudaError& error : catalog::cuda_errors()) {
    CHECK_MESSAGE(!error.fix().empty(), error.number);
  }
  CHECK(catalog::find_error(214)->cause().exit == ExitStatus::hardware_fault);
  CHECK(catalog::find_error(700)->cause().fault == catalog::Fault::application);
  CHECK(catalog::find_error(803)->cause().id == "driver.version-mismatch");
}

TEST_CASE("a lost GPU has one fix, whatever shows it") {
  const std::string_view fix = catalog::cause("hardware.lost").fix;
  CHECK(diagnosis::find_xid(79)->next_step == fix);
  CHECK(diagnosis::recognize("NVRM: GPU 0000:01:00.0: GPU has fallen off the bus.")->cause->fix ==
        fix);
  CHECK(test::Rig{"lost=1"}.run("doctor --json").finding("hardware.lost")["fix"].text() == fix);
}
