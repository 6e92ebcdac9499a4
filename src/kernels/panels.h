// The right side of a matrix product, in panels of 8 columns. A panel is [words, 8]: each 32-bit
// word holds what follows along the depth of one column, which is a float, four bytes or eight
// nibbles.
#pragma once

#include <map>
#include <memory>

#include "kernels/tiles.h"

namespace tensorpress {

// A matrix of floats or bytes, contiguous along one of its axes. Strides are in elements.
struct RightMatrix {
  const uint8_t* values;
  size_t itemSize;
  size_t depth, columns;
  ptrdiff_t depthStride, columnStride;
  uint8_t flip = 0;  // bits to invert in each byte, which makes an unsigned one signed

  [[nodiscard]] size_t words() const { return (depth * itemSize + 3) / 4; }
};

// What lies beyond the matrix becomes zeros.
void packPanel(const RightMatrix& right, size_t firstColumn, uint32_t* panel);

class Panels {
 public:
  // `matrix` is [depth, columns]. Until pack(), each panel is made when it is needed.
  explicit Panels(const Tensor& matrix, uint8_t flip = 0);

  // Makes all panels, and lets go of the matrix.
  void pack();
  // Whether other tensors keep all of a large matrix in memory anyway, as a tied embedding does.
  [[nodiscard]] bool wouldBeSecondCopy() const;

  [[nodiscard]] size_t depth() const { return right_.depth; }
  [[nodiscard]] size_t columns() const { return right_.columns; }
  [[nodiscard]] size_t count() const { return (columns() + kPanelColumns - 1) / kPanelColumns; }
  [[nodiscard]] size_t words() const { return right_.words(); }
  [[nodiscard]] size_t panelBytes() const { return words() * kPanelColumns * 4; }
  // Null once it is packed.
  [[nodiscard]] const RightMatrix* unpacked() const { return packed_ ? nullptr : &right_; }
  // `spare` has room for a panel, unless it is packed.
  const uint32_t* panel(size_t index, void* spare) const;

 private:
  Tensor matrix_;
  RightMatrix right_;
  Tensor packed_;
};

// A model's weights. Layers that multiply by the same matrix share its panels.
class PanelPool {
 public:
  std::shared_ptr<Panels> panelsOf(const Tensor& matrix, uint8_t flip = 0);
  // Call it once the graph has let go of the constants that only layers use. Without
  // `evenIfShared`, a large matrix that something else keeps is not copied.
  void packAll(bool evenIfShared = false);

 private:
  struct Entry {
    Tensor matrix;
    uint8_t flip;
    std::shared_ptr<Panels> panels;
  };
  std::multimap<const void*, Entry> entries_;
};

// Without a pool, for weights that change from run to run.
std::shared_ptr<Panels> panelsOf(const Tensor& matrix, PanelPool* pool, uint8_t flip = 0);

}  // namespace tensorpress
