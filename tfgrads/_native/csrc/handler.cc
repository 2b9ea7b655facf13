// The one FFI handler: it decodes XLA's call, and runs the named kernel on XLA's thread pool.
#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "call.h"
#include "huge_pages.h"

#pragma GCC visibility push(default)
extern "C" {
struct XLA_FFI_Error;
struct XLA_FFI_CallFrame;
XLA_FFI_Error* tfgrads_run(XLA_FFI_CallFrame* frame);
int tfgrads_supports(const char* instruction_set);
const char* tfgrads_kernel_names();
}
#pragma GCC visibility pop

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace tfgrads {
namespace {

std::map<std::string, std::pair<Kernel, Kernel>, std::less<>>& kernels() {
  static std::map<std::string, std::pair<Kernel, Kernel>, std::less<>> by_name;
  return by_name;
}

void run_and_flush(const std::function<void(Index)>& task, Index i) {
  task(i);
#ifdef __x86_64__
  __builtin_ia32_sfence();  // Stores that bypass the cache are not ordered by atomics.
#endif
}

// Each thread claims tasks from a share of its own, and then helps with the others'. So from one
// kernel to the next, a thread mostly meets the data that is in its own cache.
//
// A worker that starts late finds none left, and so never touches `task`, which lives on the
// caller's stack.
struct Job {
  Job(Index count, Index threads, const std::function<void(Index)>& task, Order order)
      : count(count), task(task), order(order), shares(threads) {}

  void work(Index thread) {
    const Index threads = shares.size();
    Index done = 0;
    for (Index turn = thread; turn < thread + threads; ++turn) {
      const Index share = turn % threads;
      const Index begin = share * count / threads, end = (share + 1) * count / threads;
      for (Index i;
           (i = shares[share].claimed.fetch_add(1, std::memory_order_relaxed)) < end - begin;
           ++done) {
        try {
          run_and_flush(task, order == Order::kForwards ? begin + i : end - 1 - i);
        } catch (...) {
          if (!failed.exchange(true)) error = std::current_exception();
        }
      }
    }
    finished.fetch_add(done, std::memory_order_release);
  }

  struct alignas(64) Share {
    std::atomic<Index> claimed{0};
  };

  const Index count;
  const std::function<void(Index)>& task;
  const Order order;
  std::vector<Share> shares;
  std::atomic<Index> finished{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
};

Buffer decode(const ffi::AnyBuffer& buffer) {
  const ffi::DataType dtype = buffer.element_type();
  const Type type = dtype == ffi::F32    ? Type::kFloat
                    : dtype == ffi::BF16 ? Type::kBFloat16
                    : dtype == ffi::S32  ? Type::kInt32
                    : dtype == ffi::U8   ? Type::kByte
                                         : Type::kOther;
  return {static_cast<char*>(buffer.untyped_data()), type, Index(buffer.element_count()),
          Index(ffi::ByteWidth(dtype))};
}

// Under vmap every buffer holds `examples` calls' worth of data.
void run_examples(Kernel kernel, const Call& call, Index examples, Index elements) {
  const auto run = [&](Index begin, Index end, Threads threads) {
    Call one = call;
    one.threads = threads;
    for (Index example = begin; example < end; ++example) {
      for (auto buffers : {&Call::inputs, &Call::outputs}) {
        for (std::size_t i = 0; i < (one.*buffers).size(); ++i) {
          Buffer& buffer = (one.*buffers)[i] = (call.*buffers)[i];
          buffer.elements /= examples;
          buffer.data += example * buffer.elements * buffer.element_bytes;
        }
      }
      kernel(one);
    }
  };
  if (examples < 8 && elements > 4 * kTaskElements) return run(0, examples, call.threads);
  call.threads.split(examples, elements,
                     [&](Index begin, Index end) { run(begin, end, Threads()); });
}

ffi::Error handle(ffi::ThreadPool pool, std::string_view name, Index elements,
                  ffi::Dictionary attributes, ffi::RemainingArgs inputs,
                  ffi::RemainingRets outputs) try {
  const auto found = kernels().find(name);
  if (found == kernels().end()) throw std::invalid_argument("no such kernel; reinstall tfgrads");
  Call call{{}, {}, {}, Threads(&pool)};
  call.attributes.reserve(attributes.size());
  for (auto key : attributes) call.attributes.emplace_back(key, *attributes.get<double>(key));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    call.inputs.push_back(decode(*inputs.get<ffi::AnyBuffer>(i)));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    call.outputs.push_back(decode(**outputs.get<ffi::AnyBuffer>(i)));
    prefer_huge_pages(call.outputs.back());
  }
  const Buffer& first = call.inputs.at(0);
  const Kernel kernel = first.type == Type::kBFloat16 ? found->second.second : found->second.first;
  if (first.elements == elements) {
    kernel(call);
  } else if (elements > 0) {
    run_examples(kernel, call, first.elements / elements, elements);
  }
  return ffi::Error::Success();
} catch (const std::exception& error) {
  return ffi::Error::Internal("tfgrads kernel " + std::string(name) + ": " + error.what());
}

}  // namespace

bool register_kernel(const char* name, Kernel for_float, Kernel for_bfloat16) {
  return kernels().emplace(name, std::pair(for_float, for_bfloat16)).second;
}

void Threads::run(Index count, const std::function<void(Index)>& task, Order order) const {
  auto* pool = static_cast<ffi::ThreadPool*>(pool_);
  const Index threads = pool && count > 1 ? std::min(count, pool->num_threads()) : 1;
  if (threads <= 1) {
    for (Index i = 0; i < count; ++i)
      run_and_flush(task, order == Order::kForwards ? i : count - 1 - i);
    return;
  }
  const auto job = std::make_shared<Job>(count, threads, task, order);
  for (Index i = 1; i < threads; ++i) pool->Schedule([job, i] { job->work(i); });
  // The caller works too, and then waits only for tasks that are running. So a busy pool cannot
  // deadlock it.
  job->work(0);
  while (job->finished.load(std::memory_order_acquire) < count) std::this_thread::yield();
  if (job->error) std::rethrow_exception(job->error);
}

}  // namespace tfgrads

XLA_FFI_DEFINE_HANDLER_SYMBOL(tfgrads_run, tfgrads::handle,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::ThreadPool>()
                                  .Attr<std::string_view>("kernel")
                                  .Attr<std::int64_t>("elements")
                                  .Attr<ffi::Dictionary>("attributes")
                                  .RemainingArgs()
                                  .RemainingRets());

const char* tfgrads_kernel_names() {
  static const std::string names = [] {
    std::string joined;
    for (const auto& kernel : tfgrads::kernels()) joined += kernel.first + " ";
    return joined;
  }();
  return names.c_str();
}

int tfgrads_supports(const char* instruction_set) {
  const std::string_view name = instruction_set;
#ifdef __x86_64__
  if (name == "avx2") return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (name == "avx512") {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  }
#endif
  return name == "baseline";
}
