// Cross-entropy of inputs @ weights.T + biases, a block of logits at a time. A block is
// [classes][tokens], so a vector holds one class of several tokens.
//
// Keeping the logits needs the tokens to be one block. A soft cap of 0 is none. The first inputs
// are the weights, the inputs, the biases, the labels, and for each token 0 if it is ignored.
#include "buffers.h"
#include "exponential.h"
#include "product.h"

namespace tfgrads {
namespace {

constexpr Index kTokens = kDepth;  // Of a block.
constexpr Index kClasses = 2016, kTaskClasses = 144;
constexpr Index kTaskColumns = 96, kCachedColumns = 384;
static_assert(kTokens % kPanel == 0 && kTaskColumns % kPanel == 0 && kCachedColumns % kPanel == 0);

// Near 0 from Lambert's continued fraction, where the exponentials would cancel.
inline Floats hyperbolic_tangent(Floats x) {
  const Floats size = max(x, -x), square = x * x;
  const Floats decay = RowExponential(Floats{})(-2 * size);
  const auto is_small = size < 0.75f;
  const Floats over = is_small ? size * (945 + square * (105 + square)) : 1 - decay;
  const Floats ratio = over / (is_small ? 945 + square * (420 + 15 * square) : 1 + decay);
  return x < 0 ? -ratio : ratio;
}

template <class T>
class Layer {
 public:
  explicit Layer(const Call& call)
      : tokens(call.size("tokens")),
        classes(call.size("classes")),
        features(call.size("features")),
        keeps_logits(call.size("keeps_logits")),
        cap(call.number("soft_cap")),
        weights(call.input<T>(0, classes * features)),
        inputs(call.input<T>(1, tokens * features)),
        biases(call.input<float>(2, classes)),
        labels(call.input<std::int32_t>(3, tokens)),
        counts(call.input<std::int32_t>(4, tokens)),
        transposed_(features * kTokens) {
    if (keeps_logits && tokens > kTokens) throw std::invalid_argument("too many tokens to keep");
  }

  // Moves on to the block of tokens that starts at `token`.
  void select(Index token) { first = token, count = std::min(kTokens, tokens - token); }

  void transpose_inputs(const Threads& threads) {
    threads.run(ceil_div(count, kPanel), [&](Index panel) {
      float* to = transposed_.data() + panel * features * kPanel;
      for (Index start = 0; start < features; start += 64) {
        for (Index i = 0; i < kPanel; ++i) {
          const Index token = first + panel * kPanel + i;
          const bool is_real = token < tokens && counts[token];
          for (Index k = start; k < std::min(features, start + 64); ++k)
            to[k * kPanel + i] = is_real ? to_float(inputs[token * features + k]) : 0;
        }
      }
    });
  }

  // Writes the logits of some classes, for the selected tokens in whole panels.
  void logits(Index from, Index rows, float* to) const {
    const Scratch widened(std::is_same_v<T, float> ? 0 : rows * kDepth);
    for (Index k = 0; k < features; k += 256) {
      const Index depth = std::min<Index>(256, features - k);
      Product p{rows,
                whole_panels(count),
                depth,
                widened.data(),
                kDepth,
                transposed_.data() + k * kPanel,
                features * kPanel,
                to,
                kTokens,
                k > 0};
      const T* left = weights + from * features + k;
      if constexpr (std::is_same_v<T, float>) {
        p.left = left, p.left_stride = features;
      } else {
        for (Index r = 0; r < rows; ++r)
          convert(left + r * features, depth, widened.data() + r * kDepth);
      }
      multiply<false>(p);
    }
    for (Index r = 0; r < rows; ++r, to += kTokens) {
      for (Index i = 0; i < count; i += kLanes) {
        const Floats logit = load(to + i) + biases[from + r];
        store(to + i, cap ? cap * hyperbolic_tangent(logit / cap) : logit);
      }
    }
  }

  template <class From, class To>
  static void convert(const From* from, Index size, To* to) {
    for_vectors(size, [=](Index i, auto lanes) { store(to + i, load(from + i, lanes), lanes); });
  }

  const Index tokens, classes, features;
  const bool keeps_logits;
  const float cap;
  const T *const weights, *const inputs;
  const float* const biases;
  const std::int32_t *const labels, *const counts;
  Index first = 0, count = 0;

 private:
  Scratch transposed_;
};

// The sums over one task's classes, for each selected token.
struct Sums {
  float largest[kTokens], others[kTokens], own[kTokens], drop[kTokens];
};

void sum_classes(const float* logits, Index rows, Ints label, Sums& sums, Index at) {
  Floats top = splat(std::numeric_limits<float>::lowest()), own{}, drop{};
  for (Index r = 0; r < rows; ++r) top = max(load(logits + r * kTokens), top);
  const RowExponential exp(top);
  Wide others;
  for (Index start = 0; start < rows; start += 16) {
    Floats some{};
    for (Index r = start; r < std::min(rows, start + 16); ++r) {
      const Floats logit = load(logits + r * kTokens);
      some += label == int(r) ? Floats{} : exp(logit);
      own = label == int(r) ? logit : own;
      drop += top - logit;
    }
    others = others + Wide(some);
  }
  store(sums.largest + at, top), store(sums.others + at, others.narrowed() / exp.at_top());
  store(sums.own + at, own), store(sums.drop + at, drop);
}

// -> each token's largest logit, Σ exp(logit - largest) without the label's term, the label's
// logit, and Σ (largest - logit); then the logits if they are kept.
template <class T>
void linear_sums(const Call& call) {
  Layer<T> layer(call);
  const Index classes = layer.classes, tasks = ceil_div(classes, kTaskClasses);
  float* outputs[4];
  for (int i = 0; i < 4; ++i) outputs[i] = call.output<float>(i, layer.tokens);
  float* kept = layer.keeps_logits ? call.output<float>(4, classes * kTokens) : nullptr;
  std::vector<Sums> parts(tasks);
  const auto rows_of = [=](Index task) {
    return std::min(kTaskClasses, classes - task * kTaskClasses);
  };

  for (Index token = 0; token < layer.tokens; token += kTokens) {
    layer.select(token), layer.transpose_inputs(call.threads);
    call.threads.run(tasks, [&](Index task) {
      const Index from = task * kTaskClasses;
      const Scratch scratch(kept ? 0 : kTaskClasses * kTokens);
      float* logits = kept ? kept + from * kTokens : scratch.data();
      layer.logits(from, rows_of(task), logits);
      for_vectors(layer.count, [&](Index i, auto lanes) {
        const Ints label = Ints(Words(load(layer.labels + token + i, lanes)) - std::uint32_t(from));
        sum_classes(logits + i, rows_of(task), label, parts[task], i);
      });
    });
    for_vectors(layer.count, [&](Index i, auto lanes) {
      Floats top = load(parts[0].largest + i), own{};
      for (const Sums& part : parts) top = max(load(part.largest + i), top);
      const RowExponential exp(top);
      Wide others, drop;
      for (Index task = 0; task < tasks; ++task) {
        const Floats largest = load(parts[task].largest + i);
        others = others + Wide(load(parts[task].others + i)) * Wide(exp(largest));
        drop = drop + Wide(load(parts[task].drop + i) + float(rows_of(task)) * (top - largest));
        own += load(parts[task].own + i);
      }
      const Floats results[] = {top, others.narrowed() / exp.at_top(), own, drop.narrowed()};
      for (int j = 0; j < 4; ++j) store(outputs[j] + token + i, results[j], lanes);
    });
  }
}

// Writes the gradient of some classes' logits, and adds it to that of their biases. `slopes` has
// each token's largest logit, its factor and floor, and the gradient at its label.
template <class T>
void differentiate(const Layer<T>& layer, const float* const (&slopes)[4], Index from, Index rows,
                   const float* logits, float* grad, float* biases_grad) {
  for_vectors(layer.count, [&](Index i, auto lanes) {
    const auto each = [&](int j) { return load(slopes[j] + layer.first + i, lanes); };
    const Ints label =
        Ints(Words(load(layer.labels + layer.first + i, lanes)) - std::uint32_t(from));
    const RowExponential exp(each(0));
    const Floats factor = each(1) / exp.at_top(), floor = each(2), own = each(3);
    for (Index r = 0; r < rows; ++r) {
      const Floats logit = load(logits + r * kTokens + i);
      Floats slope = label == int(r) ? own : factor * exp(logit) + floor;
      if (layer.cap) slope *= (1 - logit / layer.cap) * (1 + logit / layer.cap);
      store(grad + r * kTokens + i, filled(slope, lanes, Floats{}));
    }
  });
  for (Index r = 0; r < rows; ++r) {
    Floats total{};
    for (Index i = 0; i < layer.count; i += kLanes) total += load(grad + r * kTokens + i);
    biases_grad[from + r] += sum(total);
  }
}

// Then the four slopes -> the gradients of the inputs, the weights and the biases, of which only
// the second has their dtype. With kept logits, those come next, and then the last two gradients so
// far.
template <class T>
void linear_gradients(const Call& call) {
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  Layer<T> layer(call);
  const Index tokens = layer.tokens, classes = layer.classes, features = layer.features;
  const float* slopes[4];
  for (int i = 0; i < 4; ++i) slopes[i] = call.input<float>(5 + i, tokens);
  float *inputs_grad = call.output<float>(0, tokens * features),
        *biases_grad = call.output<float>(2, classes);
  T* weights_grad = call.output<T>(1, classes * features);
  const float* kept = layer.keeps_logits ? call.input<float>(9, classes * kTokens) : nullptr;
  if (!kept) {
    std::fill_n(biases_grad, classes, 0.f);
  } else if (!kIsFloat || call.input<T>(10, classes * features) != weights_grad ||
             call.input<float>(11, classes) != biases_grad) {
    throw std::invalid_argument("the gradients so far must be float32, and be updated in place");
  }
  const Index most = std::min(kClasses, classes);
  const Scratch grad(most * kTokens), packed(kTokens * whole_panels(features));
  const Scratch wide(kIsFloat ? 0 : most * features);

  for (Index from = 0; from < classes; from += kClasses) {
    const Index rows = std::min(kClasses, classes - from), tasks = ceil_div(rows, kTaskClasses);
    const Index strips = ceil_div(features, kTaskColumns);
    float* block_grad = wide.data();
    if constexpr (kIsFloat) block_grad = weights_grad + from * features;

    for (Index token = 0; token < tokens; token += kTokens) {
      layer.select(token);
      const Index count = layer.count;
      if (from == 0 || tokens > kTokens) {
        if (!kept) layer.transpose_inputs(call.threads);
        call.threads.run(strips, [&](Index strip) {
          const Index column = strip * kTaskColumns;
          pack(layer.inputs + token * features + column, features, count,
               std::min(kTaskColumns, features - column), packed.data() + column * count,
               layer.counts + token);
        });
      }
      call.threads.run(tasks, [&](Index task) {
        const Index row = task * kTaskClasses, some = std::min(kTaskClasses, rows - row);
        float* own = grad.data() + row * kTokens;
        if (!kept) layer.logits(from + row, some, own);
        const float* logits = kept ? kept + (from + row) * kTokens : own;
        differentiate(layer, slopes, from + row, some, logits, own, biases_grad);
        for (Index column = 0; column < features; column += kCachedColumns) {
          multiply<false>({some, std::min(kCachedColumns, features - column), count, own, kTokens,
                           packed.data() + column * count, count * kPanel,
                           block_grad + row * features + column, features, kept || token > 0});
        }
      });
      call.threads.run(strips, [&](Index strip) {
        const Index column = strip * kTaskColumns,
                    columns = std::min(kTaskColumns, features - column);
        const Scratch right(kDepth * kTaskColumns);
        for (Index row = 0; row < rows; row += kDepth) {
          const Index depth = std::min(kDepth, rows - row);
          pack(layer.weights + (from + row) * features + column, features, depth, columns,
               right.data());
          multiply<true>({count, columns, depth, grad.data() + row * kTokens, kTokens, right.data(),
                          depth * kPanel, inputs_grad + token * features + column, features,
                          from + row > 0});
        }
      });
    }
    if (!kIsFloat) layer.convert(block_grad, rows * features, weights_grad + from * features);
  }
}

TFGRADS_KERNEL(linear_sums);
TFGRADS_KERNEL(linear_gradients);

}  // namespace
}  // namespace tfgrads

// The caller sizes the kept logits by it.
extern "C" [[gnu::visibility("default")]] const tfgrads::Index tfgrads_block_tokens =
    tfgrads::kTokens;
