#pragma once

// What texels.cu and the host must agree on.
namespace cudactl::kernels {

enum class TextureKind : int { line, plane, volume, line_layers, plane_layers, cube, cube_layers };

/// Where to sample: normalised coordinates, or for a cubemap a direction.
struct TexelPlace {
  float x;
  float y;
  float z;
  int layer;
  float level;
};

/// The bits of each channel, widened to 32.
struct Texel {
  unsigned channels[4];
};

}  // namespace cudactl::kernels
