#include <fmt/format.h>

#include <array>

#include "gpucode/builders.hpp"
#include "harness/testing.hpp"
#include "image/builders.hpp"

namespace cudactl::archive_tests {
namespace {

using namespace gpucode::testing;
using image::testing::gzip;
using image::testing::tar;
using test::Result;
using test::Rig;

std::string runs() { return library_of({"sm_90"}); }
std::string fails() { return library_of({"sm_70"}); }

/// "dist/a.tar!b.so incompatible", for each file.
Words fates(const Result& result) {
  const Value& json = result.json();
  Words found;
  for (const Value& file : json["files"].items()) {
    const Value& verdict = file["verdicts"].items().at(0);
    found.push_back(fmt::format("{} {}{}", file["path"].text(), verdict["verdict"].text(),
                                verdict["optional"].is_null() ? "" : " optional"));
  }
  return found;
}

Result on_h100(const Rig& rig, const std::string& arguments) {
  return rig.run("jit --arch h100 --json " + arguments);
}

/// A lead, two empty headers, and a compressed cpio archive of one file.
std::string rpm(const Part& file) {
  std::string cpio;
  for (const auto& [name, bytes] : {file, Part{"TRAILER!!!", ""}}) {
    cpio +=
        fmt::format("070701{0:08x}{1:08x}{2:016x}{0:08x}{2:08x}{3:08x}{2:032x}{4:08x}{2:08x}{5}", 1,
                    0100644, 0, bytes.size(), name.size() + 1, name + '\0');
    cpio.resize((cpio.size() + 3) / 4 * 4);
    cpio += bytes;
    cpio.resize((cpio.size() + 3) / 4 * 4);
  }
  const std::string header = "\x8e\xad\xe8\x01" + std::string(12, '\0');
  return "\xed\xab\xee\xdb\x03" + std::string(91, '\0') + header + header + gzip(cpio);
}

TEST_CASE("every kind of archive is opened by content, alone and in a directory") {
  const Rig rig;
  if (!rig.can("command -v zstd && command -v xz && command -v bzip2 && command -v ar")) return;
  rig.write("data.tar", tar({{"./lib/a.so", fails()}}));
  REQUIRE(rig.shell("mkdir dist && for codec in gzip zstd xz bzip2 cat; do"
                    "  $codec <data.tar >dist/$codec; done && echo 2.0 >debian-binary &&"
                    "xz -k data.tar && ar rcS dist/deb debian-binary data.tar.xz")
              .status == 0);
  rig.write("dist/conda", wheel({{"pkg-a.tar.zst", rig.read("dist/zstd")}}, ZipStyle::stored));
  rig.write("dist/rpm", rpm({"./lib/a.so", fails()}));
  rig.write("dist/zip", wheel({{"w.whl", wheel({{"lib/a.so", fails()}})}}));
  const std::vector<Part> kinds{{"bzip2", ""},
                                {"cat", ""},
                                {"conda", "!pkg-a.tar.zst"},
                                {"deb", "!data.tar.xz"},
                                {"gzip", ""},
                                {"rpm", ""},
                                {"xz", ""},
                                {"zip", "!w.whl"},
                                {"zstd", ""}};
  Words all;
  for (const auto& [name, inner] : kinds) {
    all.push_back(fmt::format("dist/{}{}!lib/a.so incompatible", name, inner));
    CHECK(fates(on_h100(rig, "dist/" + name)) == Words{all.back()});

    const std::string whole = rig.read("dist/" + name);
    rig.write("cut", whole.substr(0, whole.size() * 2 / 5));
    rig.check_refused("jit --arch 70 cut", "cut: ");
  }
  CHECK(fates(on_h100(rig, "dist")) == all);
  CHECK(rig.run("check --binary dist").status == 1);
}

TEST_CASE("what is not opened is named, and fails --strict and check --binary") {
  std::string nested = tar({{"a.so", runs()}});
  for (int depth = 0; depth < 9; ++depth) nested = tar({{"n.tar", nested}});
  const std::string whole = gzip(tar({{"a.so", runs()}}));
  const std::string text = ptx("sm_90");
  const std::vector<std::array<std::string, 3>> cases{
      {"a.7z", "7z\xbc\xaf\x27\x1c", "7-Zip"},
      {"a.whl", "<html>Not found</html>", "does not begin like one"},
      {"b.so", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"b.so.1.0.2k", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"b.so.1", "<!DOCTYPE html>Not found", "web page"},
      {"b.cubin", std::string(4096, '\0'), "zeros"},
      {"setup.sh", "#!/bin/sh\ntail -n +3 $0 | tar xz\n" + whole, "self-extracting"},
      {"b.a", fmt::format("!<arch>\n{:48}{:<10}`\n{}", "data.tgz/", whole.size(), whole),
       "ar file"},
      {"a.tgz", whole.substr(0, whole.size() - 20), "truncated"},
      {"a.tar", nested, "nested over 8 deep"},
      {"a.ptx", text.substr(0, text.rfind('}')), "truncated"}};
  for (const auto& [name, bytes, cause] : cases) {
    const Rig rig;
    rig.write("dist/good.so", runs());
    rig.write("dist/" + name, bytes);
    const Result result = on_h100(rig, "dist");
    CHECK(result.status == 0);
    CHECK_HAS(result.finding("binary.unreadable")["evidence"].text(), name);
    CHECK_HAS(result.finding("binary.unreadable")["evidence"].text(), cause);
    CHECK_HAS(result.json()["summary"].text(), "cannot tell");
    CHECK(on_h100(rig, "dist --strict").status == 1);
    CHECK(rig.run("check --binary dist --json").ids("fail") == Words{"binary.unreadable"});
  }
}

TEST_CASE("a zip behind a first line and an LZMA stream are read, and a broken link is named") {
  const Rig rig;
  rig.write("in/bad.so", fails());
  rig.write("in/__main__.py", "");
  rig.write("dist/good.so", runs());
  for (const std::string pack : {"/usr/bin/python3 -m zipapp in -p /bin/python -o dist/app",
                                 "tar -c in | xz --format=lzma >dist/app"}) {
    REQUIRE(rig.shell(pack).status == 0);
    CHECK_HAS(on_h100(rig, "dist").finding("binary.incompatible").text(), "bad.so");
  }
  rig.remove("dist/app");
  rig.link("dist/notes.txt", "gone");
  rig.link("dist/libcuda.so", "/nowhere/libcuda.so.1");
  rig.write("dist/job.run", "#!/bin/sh\n./train\n");
  CHECK(on_h100(rig, "dist --strict").status == 0);
  rig.link("dist/libk.so", "gone");
  CHECK_HAS(on_h100(rig, "dist").finding("binary.unreadable")["evidence"].text(), "broken link");
}

TEST_CASE("PTX that is cut short anywhere in its kernel is refused") {
  const Rig rig;
  const std::string text = ptx("sm_90");
  for (const std::size_t size :
       {text.find("sm_90") + 6, text.find(".entry") + 3, text.rfind('}')}) {
    rig.write("k.ptx", text.substr(0, size));
    rig.check_refused("jit k.ptx --arch 90", "truncated");
    rig.check_refused("check --binary k.ptx", "truncated");
  }
}

TEST_CASE("an archive writes nothing, and scratch space has no name that a signal could leave") {
  Rig rig = Rig::without_gpu();
  const std::string large =
      library({{".text", std::string(9 << 20, 'x')}, {".nv_fatbin", fatbin_of("sm_90")}});
  rig.write("in/a.tgz", gzip(tar({image::testing::symlink("link", rig.path("out")),
                                  {"link/a.so", large},
                                  {"../out/b.so", runs()},
                                  {rig.path("out/c.so"), runs()}})));
  REQUIRE(rig.shell("mkdir out scratch && touch -d 2001-01-01 scratch").status == 0);
  rig.set("TMPDIR", rig.path("scratch"));
  CHECK(fates(on_h100(rig, "in/a.tgz")).size() == 3);
  CHECK(rig.shell("find in out scratch -mindepth 1").out == "in/a.tgz\n");

  rig.set("TMPDIR", rig.path("missing"));
  rig.check_refused("jit in/a.tgz --arch 90", "set TMPDIR");
}

TEST_CASE("an entry that would unpack past the limit is refused unread") {
  const Rig rig = Rig::without_gpu();
  rig.write("bomb", gzip(image::testing::header("a.so", '0', 4ULL << 30, "") + runs()));
  rig.check_refused("jit bomb --arch 90", "unpacks to more than its limit");
}

TEST_CASE("an image's final file system is what counts") {
  const Rig rig;
  const image::testing::Recipe recipe{
      {gzip(tar({{"app/old.so", fails()}, {"app/new.so", fails()}, {"app/kept.so", fails()}})),
       tar({{"app/.wh.old.so", ""}, {"app/new.so", runs()}})}};
  rig.write("dist/job.tar", tar(image::testing::docker_files({recipe})));
  image::testing::write_files(rig, "layout", image::testing::oci_files({recipe}));
  for (const auto& [path, name] : std::vector<Part>{
           {"dist/job.tar", "dist/job.tar"}, {"dist", "dist/job.tar"}, {"layout", "layout"}}) {
    CHECK(fates(on_h100(rig, path)) ==
          Words{name + "!app/kept.so incompatible", name + "!app/new.so native"});
  }
  CHECK(rig.run("check --binary layout").status == 1);
  const Result excluded = on_h100(rig, "layout --exclude kept.so --strict");
  CHECK(excluded.status == 0);
  CHECK_HAS(excluded.finding("binary.loading")["message"].text(), "cudactl env layout");
  rig.check_refused("jit nvcr.io/nvidia/pytorch:24.05-py3 --arch 90", "docker save");
}

TEST_CASE("a deleted file does not count, wherever its image is nested") {
  const Rig rig = Rig::without_gpu();
  const image::testing::Recipe recipe{
      {gzip(tar({{"old.so", fails()}, {"new.so", runs()}})), tar({{".wh.old.so", ""}})}};
  const std::string saved = tar(image::testing::docker_files({recipe}));
  auto layout = image::testing::oci_files({recipe});
  image::testing::write_files(rig, "dist/oci", layout);
  for (auto& each : layout) each.path.insert(0, "a/oci/");
  layout.push_back({"README", "text"});
  rig.write("layout.tgz", gzip(tar(layout)));
  rig.write("plain.tar", tar({{"job.tar", saved}}));
  rig.write("packed.tgz", gzip(tar({{"job.tgz", gzip(saved)}})));
  rig.write("release.zip", wheel({{"job.tar", saved}}));
  rig.write("outer.tar", tar(image::testing::docker_files({{{tar({{"job.tar", saved}})}}})));
  for (const auto& [path, name] : std::vector<Part>{{"dist", "dist/oci"},
                                                    {"layout.tgz", "layout.tgz!a/oci"},
                                                    {"plain.tar", "plain.tar!job.tar"},
                                                    {"packed.tgz", "packed.tgz!job.tgz"},
                                                    {"release.zip", "release.zip!job.tar"},
                                                    {"outer.tar", "outer.tar!job.tar"}}) {
    CHECK(fates(on_h100(rig, path)) == Words{name + "!new.so native"});
  }

  const std::string digest(64, 'a');
  rig.write(
      "cache.tgz",
      gzip(tar({{digest, tar({{"k.so", fails()}})}, {"manifest.json", "{}"}, {"README", "text"}})));
  CHECK(fates(on_h100(rig, "cache.tgz")) == Words{"cache.tgz!" + digest + "!k.so incompatible"});
}

TEST_CASE("the empty files that docker commit leaves of the driver are no damage") {
  const Rig rig = Rig::without_gpu();
  const std::string layer =
      tar({{"k.so", runs()}, {"lib/libcuda.so.535.104.05"}, {"lib/libEGL_nvidia.so.535.104.05"}});
  rig.write("job.tar", tar(image::testing::docker_files({{{layer}}})));
  CHECK(on_h100(rig, "job.tar --strict").status == 0);
}

TEST_CASE("optional files decide nothing in a wheel or an environment, and everywhere else do") {
  const Rig rig;
  const std::vector<Part> files{{"p/_C.so", runs()},
                                {"p/lib_cuda118.so", fails()},
                                {"p/lib_cuda126.so", runs()},
                                {"p/libcublas.so.13", library_of({"sm_90", "sm_120"})},
                                {"p/libx.a", archive({{"x.o", fails()}})},
                                {"p/tests/old.so", fails()}};
  rig.write("p.whl", wheel(files));
  for (const auto& [name, bytes] : files) rig.write("d/" + name, bytes);
  CHECK(on_h100(rig, "d").status == 1);

  rig.write("d/pyvenv.cfg", "home = /usr/bin\n");
  for (const std::string root : {"d/", "p.whl!"}) {
    const std::string path = root.substr(0, root.size() - 1);
    const Result result = on_h100(rig, "--strict " + path);
    CHECK(result.status == 0);
    CHECK(fates(result) ==
          Words{root + "p/_C.so native", root + "p/lib_cuda118.so incompatible optional",
                root + "p/lib_cuda126.so native", root + "p/libcublas.so.13 partial",
                root + "p/libx.a incompatible optional",
                root + "p/tests/old.so incompatible optional"});
    CHECK(result.ids("skip") == Words{"binary.optional", "binary.loading"});
    CHECK(rig.run("check --binary " + path).status == 0);
    CHECK(rig.run("jit --arch a100 " + path).status == 1);
  }
  rig.write("d/p/tests/broken.zip", "no zip");
  CHECK(on_h100(rig, "d --strict").status == 0);
  rig.write("d/p/broken.zip", "no zip");
  CHECK(on_h100(rig, "d --strict").status == 1);

  for (const auto& [name, third, status] : {std::tuple{"libtorch_cuda", "sm_90", 0},
                                            {"libtorch_cuda", "sm_120", 1},
                                            {"libmine", "sm_90", 1}}) {
    rig.write("t.whl",
              wheel({{fmt::format("t/{}.so", name), library_of({"sm_90", "sm_120", third})}}));
    CHECK(on_h100(rig, "t.whl --strict").status == status);
  }
  rig.write("only.whl", wheel({{"p/libnvshmem_host.so", fails()}}));
  CHECK(on_h100(rig, "only.whl").status == 1);
  rig.write("none.whl", wheel({{"_C.so", runs()}, {"a_cu11.so", fails()}, {"a_cu12.so", fails()}}));
  CHECK(on_h100(rig, "none.whl").status == 1);
}

TEST_CASE("--exclude leaves files out, and says which") {
  const Rig rig = Rig::without_gpu();
  rig.write("old/good.so", runs());
  rig.write("old/legacy/a.so", fails());
  rig.write("old/b.tar", tar({{"x/c.old", fails()}}));
  const Result result = on_h100(rig, "old --exclude legacy --exclude '*.old' --strict");
  CHECK(result.status == 0);
  CHECK(result.finding("binary.excluded")["evidence"].text() == "[b.tar!x/c.old, legacy]");
  CHECK(fates(on_h100(rig, "old --exclude old")).size() == 3);
  CHECK(on_h100(rig, "old --exclude '*' --strict").ids("warn") == Words{"binary.no-gpu-code"});
}

}  // namespace
}  // namespace cudactl::archive_tests
