// Sources: python/metadata.cpp python/requirement.cpp python/source.cpp
// Seeds: printf 'Name: a_b\nVersion: 1!1.2rc1.post2.dev3+cu128\n' > metadata
// Seeds: printf 'Requires-Dist: c[d] (>=9.8,==1.*,~=1.2) ; extra == "x" or ' >> metadata
// Seeds: printf '(os_name not in "y" and python_version < "3.9")\n\n' >> metadata
// Seeds: printf '"a,b/libcublas.so.12",sha256=x,12\na/__init__.py,,\n' > record
// Seeds: printf '  "lib/libcudnn.so.9",\n"depends": ["a >=1,<2.0a0", "b 1.* h"]' > conda
// Seeds: printf "cuda: str = '12.8' # x\ninfo = [('cuda', True)], {'cuda': np.x}\n" > source
// Seeds: printf 'try:\n  from . import (a as b,\n c)\nexcept E:\n  raise\n' >> source
#include <cstdint>
#include <cstdlib>

#include "catalog/libraries.hpp"
#include "python/metadata.hpp"
#include "python/source.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cudactl::python;
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  const Metadata metadata = parse_metadata(text);
  release_of(metadata.version);
  std::string all;
  std::optional<bool> meets_all = true;
  for (const Requirement& requirement : metadata.requirements) {
    requirement.pin();
    requirement.floor();
    evaluate_marker(requirement.marker, {{"extra", "x"}, {"python_version", metadata.version}});
    all = intersection(all, requirement.specifier);
    if (satisfies(metadata.version, requirement.specifier) != true) meets_all.reset();
  }
  is_satisfiable(all);
  // A version that meets each specifier meets their intersection.
  if (meets_all && satisfies(metadata.version, all) == false) std::abort();
  for (const RecordedFile& file : parse_record(text).libraries)
    cudactl::catalog::cuda_major_in_name(file.path);
  find_in_record(text, "a/__init__.py");
  parse_conda_libraries(text);
  parse_conda_depends(text);
  string_literals(text);
  constant_in(text, "cuda");
  outline_of(text);
  return 0;
}
