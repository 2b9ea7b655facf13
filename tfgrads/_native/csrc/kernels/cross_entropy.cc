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
      const RowExponential exp(tops[row]);
      const T* next = row + 1 < rows ? x + classes : x;
      const double total = row_sum(classes, [&](Index i, auto lanes) TFGRADS_INLINE {
        __builtin_prefetch(next + i);  // Memory works while the exponentials do.
        const Floats terms = exp(load(x + i, lanes));
        if (__builtin_expect(std::uint64_t(label - i) >= kLanes, true)) return terms;
        return lane_numbers() == int(label - i) ? Floats{} : terms;
      });
      at_label[row] = to_float(x[label]);
      others[row] = float(total / exp.at_top());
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
  T* grads = call.output<T>(0, rows * classes);

  call.threads.split(rows, classes, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const T* x = logits + row * classes;
      T* grad = grads + row * classes;
      const Index label = labels[row];
      const bool valid = label >= 0 && label < classes;
      const RowExponential exp(tops[row]);
      const float factor = valid ? weights[row] / exp.at_top() : kNaN;
      for_vectors(classes, [=](Index i, auto lanes) TFGRADS_INLINE {
        store(grad + i, factor * exp(load(x + i, lanes)), lanes);
      });
      if (valid) grad[label] = from_float<T>(-weights[row] * others[row]);
    }
  });
}

TFGRADS_KERNEL(cross_entropy_sums);
TFGRADS_KERNEL(cross_entropy_backward);

}  // namespace
}  // namespace tfgrads
