#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace cudactl::catalog {

/// One of NVIDIA's run-time libraries, and how it is packaged.
struct NvidiaLibrary {
  std::string_view stem;      ///< "libcublas".
  std::string_view title;     ///< "cuBLAS".
  std::string_view symbols;   ///< How the names of its functions begin.
  std::string_view wheel;     ///< Up to CUDA 12, without "-cu12". Empty if there is none.
  std::string_view wheel_13;  ///< The whole name, for CUDA 13.
  std::string_view conda;
  /// What follows ".so." in CUDA 11, 12 and 13. Empty where that is not one fixed number.
  std::array<std::string_view, 3> sonames;
  /// Its wheels for all CUDA versions install into one directory, and so overwrite each other.
  bool shares_directory = false;
  /// It holds kernels that are tuned for particular GPUs, so modules for other GPUs are normal.
  bool is_tuned = false;
  /// Packages open it only for a feature that most programs do not use.
  bool is_on_demand = false;

  /// "libcublas.so.12". Empty if it is not known.
  std::string soname(int cuda_major) const;
  /// "nvidia-cublas-cu12". Empty if there is no such wheel.
  std::string wheel_for(int cuda_major) const;
};

/// By a file's name, which may be that of a part (libcudnn_ops.so.9) or of a wheel's private copy
/// (libcudart-1a2b3c4d.so.12). Null for any other library.
const NvidiaLibrary* nvidia_library(std::string_view file_name);
const NvidiaLibrary* nvidia_library_defining(std::string_view symbol);

/// The CUDA major version that a library's name shows, or 0.
int cuda_major_in_name(std::string_view file_name);

}  // namespace cudactl::catalog
