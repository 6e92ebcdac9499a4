// Tables are not noise: their rows share a mean and a few directions. Those are stored once.
#pragma once

#include "code/grid.h"
#include "quantize/matrix.h"

namespace tensorpress {

// Takes components off `rest` for as long as each saves more bits than it takes. Variance under
// `noise` saves nothing, as quantizing drops it anyway.
Prediction takePrediction(const Matrix& rest, double noise);

}  // namespace tensorpress
