#include "nn/chain.hpp"

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "nn/cost.hpp"
#include "nn/fused.hpp"
#include "nn/precision.hpp"
#include "tomnn/nn/layers.hpp"

namespace tomnn::nn {
namespace {

using cpu::Index;

constexpr Index most_cached_weights = 1 << 17;
constexpr Index block_tokens = 96;
constexpr auto norm_epsilon = static_cast<float>(RmsNorm::epsilon);

Tensor one_by_one(Tensor x, const Links& links, const Tensor& residual) {
    for (const Link& link : links) {
        const bool absorbs = &link == &links.back() && link.kind == Link::product &&
                             residual.defined() && residual.dim() == 2 &&
                             residual.size(1) == link.weight.size(0);
        if (absorbs)
            return nn::linear(x, link.weight,
                              link.bias.defined() ? residual + link.bias : residual);
        if (link.kind == Link::product) x = nn::linear(x, link.weight, link.bias);
        if (link.kind == Link::rms_norm) x = nn::rms_norm(x, link.weight, RmsNorm::epsilon);
        if (link.kind == Link::swiglu) x = swiglu(x);
        if (link.kind == Link::gelu) x = nn::gelu(x);
    }
    return residual.defined() ? residual + x : x;
}

/// A link, with its sizes and the places of what belongs to it.
struct PlacedLink : Link {
    Index fan_in = 0, fan_out = 0;
    Index weight_at = 0, bias_at = 0;  ///< among the parameters' gradients
    Index output_at = 0;               ///< among the floats of a token that are kept, or not kept
    bool kept = false;                 ///< for the backward pass, which works out the rest again
    bool bf16 = false;
};

class Chain {
  public:
    /// None if the kernels cannot take it, or would gain nothing. Then one_by_one() will also say
    /// what is wrong with the shapes.
    static std::optional<Chain> of(const Tensor& x, const Links& links, const Tensor& residual) {
        if (!fusable(x, residual) || links.back().kind != Link::product) return std::nullopt;
        Chain chain;
        chain.tokens_ = x.size(0);
        Index width = x.size(1);
        for (const Link& link : links) {
            PlacedLink placed{link, width, fan_out_of(link, width)};
            if (!fusable(x, link.weight, link.bias) || placed.fan_out == 0) return std::nullopt;
            placed.kept = link.kind == Link::product;
            chain.add(placed, &link == &links.back());
            width = placed.fan_out;
        }
        const bool fits =
            !residual.defined() || residual.sizes() == at::IntArrayRef({x.size(0), width});
        if (!fits || chain.parameters_ > most_cached_weights) return std::nullopt;
        chain.residual_is_input_ = residual.is_same(x);
        return chain;
    }

    Tensor forward(const Tensor& x, const Tensor& residual) {
        for (PlacedLink& link : links_)
            link.bf16 = link.kind == Link::product && takes_bf16(link.weight);
        if (at::GradMode::is_enabled()) kept_ = floats({tokens_, kept_width_});
        const Tensors panels = packed(forward_product);
        Tensor output = floats({tokens_, links_.back().fan_out});
        each_block([&](Index /*part*/, const Block& block) {
            const float* input = in(x) + block.first * x.size(1);
            for (std::size_t at = 0; at + 1 < links_.size(); ++at) {
                apply(links_[at], block.count, input, output_of(at, block), panels[at]);
                input = output_of(at, block);
            }
            const Index offset = block.first * links_.back().fan_out;
            apply(links_.back(), block.count, input, out(output) + offset, panels.back(),
                  residual.defined() ? in(residual) + offset : nullptr);
        });
        return output;
    }

    /// The gradients of x, and then of each weight and bias.
    Tensors backward(const Tensor& x, const Tensor& gradient) const {
        const Tensors panels = packed(backward_product);
        const Tensor sums = floats({parts(), parameters_});
        Tensors result{floats(x.sizes())};
        each_block([&](Index part, const Block& block) {
            const auto input_of = [&](std::size_t at) {
                return at == 0 ? in(x) + block.first * x.size(1) : output_of(at - 1, block);
            };
            for (std::size_t at = 0; at + 1 < links_.size(); ++at) {
                if (!links_[at].kept)
                    apply(links_[at], block.count, input_of(at), output_of(at, block), {});
            }
            const float* given = in(gradient) + block.first * gradient.size(1);
            const float* incoming = given;
            float* to_x = out(result[0]) + block.first * x.size(1);
            for (std::size_t at = links_.size(); at-- > 0;) {
                float* outgoing = at == 0 ? to_x : spare(block, at % 2);
                go_back(links_[at], block, input_of(at), incoming, outgoing,
                        out(sums) + part * parameters_, panels[at]);
                incoming = outgoing;
            }
            if (residual_is_input_) kernels_->add(given, block.count * x.size(1), to_x);
        });
        const Tensor total = floats({parameters_});
        kernels_->sum_parts(rows_of(sums), out(total));
        for (const PlacedLink& link : links_) {
            if (link.weight.defined())
                result.push_back(part_of(total, link.weight_at, link.weight));
            if (link.bias.defined()) result.push_back(part_of(total, link.bias_at, link.bias));
        }
        return result;
    }

  private:
    struct Block {
        Index first, count;
        bool opens_part;
        float* scratch;  ///< this thread's: what is not kept, and then three spare tensors
    };

    /// 0 if the link does not fit.
    static Index fan_out_of(const Link& link, Index width) {
        if (link.kind == Link::swiglu) return width % 2 == 0 ? width / 2 : 0;
        if (link.kind == Link::gelu) return width;
        if (link.kind == Link::rms_norm) return link.weight.numel() == width ? width : 0;
        const bool fits =
            link.weight.dim() == 2 && link.weight.size(1) == width &&
            (!link.bias.defined() || link.bias.sizes() == link.weight.sizes().slice(0, 1));
        return fits ? link.weight.size(0) : 0;
    }

    static Tensor part_of(const Tensor& all, Index offset, const Tensor& like) {
        return all.as_strided(like.sizes(), like.strides(), offset);
    }

    void add(PlacedLink link, bool last) {
        const auto take = [](Index& used, Index size) { return std::exchange(used, used + size); };
        if (link.weight.defined()) link.weight_at = take(parameters_, link.weight.numel());
        if (link.bias.defined()) link.bias_at = take(parameters_, link.bias.numel());
        if (!last) link.output_at = take(link.kept ? kept_width_ : passing_width_, link.fan_out);
        widest_ = std::max({widest_, link.fan_in, link.fan_out});
        links_.push_back(std::move(link));
    }

    float* output_of(std::size_t at, const Block& block) const {
        const PlacedLink& link = links_[at];
        if (!link.kept) return block.scratch + link.output_at * block_tokens;
        float* start = kept_.defined()
                           ? out(kept_) + block.first * kept_width_
                           : block.scratch + (passing_width_ + 3 * widest_) * block_tokens;
        return start + link.output_at * block.count;
    }
    float* spare(const Block& block, std::size_t number) const {
        return block.scratch +
               (passing_width_ + static_cast<Index>(number) * widest_) * block_tokens;
    }

    /// Each part has its own sums of the parameters' gradients, so more tokens can afford more.
    Index parts() const {
        return std::bit_floor(static_cast<unsigned>(std::sqrt(std::max<Index>(tokens_ / 24, 1))));
    }

    template <class Body>
    void each_block(const Body& body) const {
        const Index count = parts();
        const auto start = [&](Index part) {  // in whole tiles of a product
            return part == count ? tokens_ : tokens_ * part / count / 6 * 6;
        };
        cpu::parallel(count, [&](Index part) {
            float* scratch = cpu::scratch(
                cpu::Scratch::chain, (passing_width_ + 3 * widest_ + kept_width_) * block_tokens);
            const Index end = start(part + 1);
            for (Index first = start(part); first < end; first += block_tokens) {
                body(part,
                     {first, std::min(block_tokens, end - first), first == start(part), scratch});
            }
        });
    }

    static cpu::Product forward_product(const PlacedLink& link, Index tokens, const float* input,
                                        float* output) {
        return {tokens,
                link.fan_out,
                link.fan_in,
                {input, link.fan_in, 1},
                transposed(link.weight),
                output,
                nullptr,
                0,
                link.bf16};
    }
    static cpu::Product backward_product(const PlacedLink& link, Index tokens,
                                         const float* incoming, float* outgoing) {
        return {tokens,
                link.fan_in,
                link.fan_out,
                {incoming, link.fan_out, 1},
                straight(link.weight),
                outgoing,
                nullptr,
                0,
                link.bf16};
    }

    /// For each link, its weight as that product reads it.
    Tensors packed(decltype(forward_product)* describe) const {
        Tensors panels(links_.size());
        for (std::size_t at = 0; at < links_.size(); ++at) {
            if (links_[at].kind != Link::product) continue;
            const cpu::Product product = describe(links_[at], 0, nullptr, nullptr);
            panels[at] = floats({kernels_->pack(product, nullptr)});
            kernels_->pack(product, out(panels[at]));
        }
        return panels;
    }

    void apply(const PlacedLink& link, Index tokens, const float* input, float* output,
               const Tensor& panels, const float* residual = nullptr) const {
        const cpu::Rows rows{input, tokens, link.fan_in};
        if (link.kind == Link::rms_norm)
            return kernels_->rms_norm(rows, in(link.weight), norm_epsilon, output);
        if (link.kind == Link::swiglu) return kernels_->swiglu(rows, output);
        if (link.kind == Link::gelu) return kernels_->gelu(rows, output);
        cpu::Product product = forward_product(link, tokens, input, output);
        product.packed = in(panels);
        product.addend = link.bias.defined() ? in(link.bias) : residual;
        product.addend_stride = link.bias.defined() ? 0 : link.fan_out;
        kernels_->multiply(product);
        if (link.bias.defined() && residual != nullptr)
            kernels_->add(residual, tokens * link.fan_out, output);
    }

    void go_back(const PlacedLink& link, const Block& block, const float* input,
                 const float* incoming, float* outgoing, float* sums, const Tensor& panels) const {
        const cpu::Rows rows{input, block.count, link.fan_in};
        if (link.kind == Link::swiglu) return kernels_->swiglu_backward(rows, incoming, outgoing);
        if (link.kind == Link::gelu) return kernels_->gelu_backward(rows, incoming, outgoing);
        const auto sum_into = [&](float* sum, const auto& make) {
            make(block.opens_part ? sum : spare(block, 2));
            if (!block.opens_part) kernels_->add(spare(block, 2), link.fan_out, sum);
        };
        float* to_weight = sums + link.weight_at;
        if (link.kind == Link::rms_norm) {
            return sum_into(to_weight, [&](float* to) {
                kernels_->rms_norm_backward(rows, in(link.weight), norm_epsilon, incoming, outgoing,
                                            to);
            });
        }
        cpu::Product product = backward_product(link, block.count, incoming, outgoing);
        product.packed = in(panels);
        kernels_->multiply(product);
        kernels_->multiply({link.fan_out,
                            link.fan_in,
                            block.count,
                            {incoming, 1, link.fan_out},
                            {input, link.fan_in, 1},
                            to_weight,
                            block.opens_part ? nullptr : to_weight,
                            link.fan_in,
                            link.bf16});
        if (!link.bias.defined()) return;
        sum_into(sums + link.bias_at,
                 [&](float* to) { kernels_->sum_rows({incoming, block.count, link.fan_out}, to); });
    }

    const cpu::Table* kernels_ = cpu::active();
    std::vector<PlacedLink> links_;
    Index tokens_ = 0, parameters_ = 0, kept_width_ = 0, passing_width_ = 0, widest_ = 0;
    bool residual_is_input_ = false;
    Tensor kept_;  // block by block, and in a block link by link
};

}  // namespace

Tensor through(const Tensor& x, const Links& links, const Tensor& residual) {
    // A plan counts all that the links keep one by one, as they do on a GPU.
    std::optional<Chain> chain = sketching() ? std::nullopt : Chain::of(x, links, residual);
    if (!chain) return one_by_one(x, links, residual);
    const Tensor output = chain->forward(x, residual);
    Tensors inputs{x};
    for (const Link& link : links) {
        if (link.weight.defined()) inputs.push_back(link.weight);
        if (link.bias.defined()) inputs.push_back(link.bias);
    }
    const std::size_t needed = inputs.size();
    const bool apart = residual.defined() && !residual.is_same(x);
    if (apart) inputs.push_back(residual);
    return record(output, inputs, needed,
                  [chain = std::move(*chain), apart](const Tensor& gradient, const Tensors& saved) {
                      Tensors result = chain.backward(saved[0], gradient);
                      if (apart) result.push_back(gradient);
                      return result;
                  });
}

}  // namespace tomnn::nn
