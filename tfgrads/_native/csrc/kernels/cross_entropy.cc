// Sparse softmax cross-entropy. Sizes: rows, classes.
#include "exponential.h"

namespace tfgrads {
namespace {

// logits, labels -> largest logit, logit at the label, sum of exp(logit - largest) over the others.
template <class T>
void cross_entropy_sums(const Call& call) {
  const Index rows = call.size(0), classes = call.size(1);
  const T* logits = call.input<T>(0, rows * classes);
  const auto* labels = call.input<std::int32_t>(1, rows);
  float* tops = call.output<float>(0, rows);
  float* at_label = call.output<float>(1, rows);
  float* others = call.output<float>(2, rows);

  call.threads.split(rows, classes, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const T* x = logits + row * classes;
      const Index label = labels[row];
      tops[row] = row_largest(x, classes);
      if (label < 0 || label >= classes) {
        at_label[row] = others[row] = kNaN;
        continue;
      }
      const RowExponential exp(splat(tops[row]));
      // The label's own term is masked out of the one group of vectors that holds it.
      const Index from = label / (4 * kLanes) * (4 * kLanes),
                  to = std::min(classes, from + 4 * kLanes);
      Floats beside{};
      exp.along(x, from, to, [&](Index i, auto, Floats terms) TFGRADS_INLINE {
        beside += lane_numbers() == int(label - i) ? Floats{} : terms;
      });
      const Wide total =
          exp.sum(x, 0, from, classes) + exp.sum(x, to, classes, classes) + Wide(beside);
      at_label[row] = to_float(x[label]);
      others[row] = float(total.sum() / exp.at_top()[0]);
    }
  });
}

// logits, labels, largest, others, weight -> weight * exp(logit - largest), or at the label
// -weight * others.
template <class T>
void cross_entropy_backward(const Call& call) {
  const Index rows = call.size(0), classes = call.size(1);
  const T* logits = call.input<T>(0, rows * classes);
  const auto* labels = call.input<std::int32_t>(1, rows);
  const float* tops = call.input<float>(2, rows);
  const float* others = call.input<float>(3, rows);
  const float* weights = call.input<float>(4, rows);
  const Output grads(call.output<T>(0, rows * classes), rows * classes);

  call.threads.split(rows, classes, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const T* x = logits + row * classes;
      const bool valid = labels[row] >= 0 && labels[row] < classes;
      const Index label = valid ? labels[row] : -1;
      RowExponential exp(splat(tops[row]));
      exp.rescale(valid ? weights[row] : kNaN);
      exp.along(x, 0, classes, [=](Index i, auto lanes, Floats terms) TFGRADS_INLINE {
        prefetch(x, i + 512);
        if (__builtin_expect(std::uint64_t(label - i) < kLanes, false)) {
          terms = lane_numbers() == int(label - i) ? splat(-weights[row] * others[row]) : terms;
        }
        grads.write(row * classes + i, terms, lanes);
      });
    }
  });
}

TFGRADS_KERNEL(cross_entropy_sums);
TFGRADS_KERNEL(cross_entropy_backward);

}  // namespace
}  // namespace tfgrads
