// 3x3 convolutions by Winograd's F(2x2, 3x3), which needs 16 products for a tile in place of 36.
#pragma once

#include "correlation.h"
#include "filter.h"

namespace tfgrads::winograd {

// Each returns false if it does not suit the shapes, or if a result is not finite: its sums turn
// an infinity into NaN. Then the caller must write the whole result the direct way.
bool correlate(const Threads& threads, const Correlation& c, const float* source,
               const Filter& filter, float* target);
bool filter_gradient(const Threads& threads, const Correlation& c, const float* x,
                     const float* grad, float* filter_grad);

}  // namespace tfgrads::winograd
