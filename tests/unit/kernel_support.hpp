#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/autograd.h>

#include "model/batching.hpp"
#include "nn/dispatch.hpp"
#include "support.hpp"
#include "tomnn/nn/kernels.hpp"

namespace kernel_support {

using namespace tomnn;
using nn::Tensor;
using Tensors = std::vector<Tensor>;
using Operation = std::function<Tensor(const Tensors&)>;

/// The output, then each input's gradient.
inline Tensors values_and_gradients(const Operation& operation,
                                    const std::vector<std::vector<std::int64_t>>& shapes) {
    at::manual_seed(1);
    Tensors inputs;
    for (const auto& shape : shapes) inputs.push_back(at::randn(shape).requires_grad_());
    const Tensor output = operation(inputs);
    Tensors results = torch::autograd::grad({output}, inputs, {at::randn(output.sizes())});
    results.insert(results.begin(), output);
    return results;
}

inline void compare(const Operation& operation,
                    const std::vector<std::vector<std::int64_t>>& shapes, double tolerance = 2e-5) {
    nn::use_kernels("libtorch");
    const Tensors expected = values_and_gradients(operation, shapes);
    for (const std::string& name : nn::available_kernels()) {
        if (name == "libtorch") continue;
        nn::use_kernels(name);
        at::set_num_threads(1);
        const Tensors alone = values_and_gradients(operation, shapes);
        at::set_num_threads(3);
        const Tensors actual = values_and_gradients(operation, shapes);
        for (std::size_t index = 0; index < expected.size(); ++index) {
            const auto gap = ((actual[index] - expected[index]).abs().max() /
                              (expected[index].abs().max() + 1e-3))
                                 .item<double>();
            BOOST_TEST(gap < tolerance, name << ", result " << index << " of "
                                             << at::IntArrayRef(shapes[0]) << ": " << gap);
            BOOST_TEST(actual[index].equal(alone[index]),
                       name << " depends on the number of threads");
        }
    }
    at::set_num_threads(1);
    nn::use_kernels(nn::available_kernels()[0]);
}

inline nn::Batch random_batch(host::Layout layout, bool padded) {
    const host::Vocabulary vocabulary({{"a", "b", "c"}}, true);
    return host::Batcher(vocabulary, layout, padded, at::kCPU)
        .make(6,
              [](std::int64_t begin, std::int64_t end, host::Packer& packer, host::Rows& rows) {
                  for (; begin < end; ++begin) {
                      Random random(begin);
                      const auto text = [&](std::int64_t words) {
                          std::string made;
                          for (; words > 0; --words) {
                              made += {static_cast<char>('a' + random.below(3)), ' '};
                          }
                          return made;
                      };
                      std::vector<Question> questions(begin == 2 ? 20 : 1 + begin % 3);
                      for (Question& question : questions) question.prompt = text(random.below(5));
                      packer.add(text(std::array{1, 16, 7, 33, 2, 50}[begin]), questions, rows);
                  }
              })
        .batch;
}

inline std::vector<nn::Batch> every_layout() {
    return {random_batch(host::Layout::trees, false), random_batch(host::Layout::chains, false),
            random_batch(host::Layout::chains, true)};
}

/// The tokens of the question that ends at `token`.
inline Tensor history_of(const nn::Batch& batch, std::int64_t token) {
    std::vector<std::int64_t> path;
    for (; token >= 0; token = batch.previous.flatten()[token].item<std::int64_t>())
        path.insert(path.begin(), token);
    return at::tensor(path);
}

}  // namespace kernel_support
