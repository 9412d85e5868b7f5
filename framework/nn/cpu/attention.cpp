// Attention over trees of tokens, with the rotary embedding applied on the way in.
//
// A few queries are taken at a time. Each lane of their scores is one key, so a lone read-out
// wastes no more lanes than a whole row does, and they skip the keys that none of them may see.
// The backward pass recomputes the probabilities, so nothing is saved.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

constexpr int most_queries = lanes == 16 ? 8 : 4;  // as many as the registers hold

/// Neighbouring queries of one row. Their tokens are counted from its start.
template <int Count>
struct Group {
    Index first;
    int tokens[Count];
    int earliest, latest;
    int nearest_hidden = -1;  // the last place that the window hides from all of them
};

/// One number for each query of a group, as fold_each leaves them.
template <int Count>
struct EachQuery {
    TOMNN_INLINE explicit EachQuery(Vector folded) { store(values, folded); }
    TOMNN_INLINE float operator[](Index query) const { return values[query * (lanes / Count)]; }
    float values[lanes];
};

/// One thread's work on one row. With a FixedWidth, loops over a head unroll.
template <Index FixedWidth>
class Row {
  public:
    Row(const Attention& attention, Index row)
        : attention_(attention),
          row_(row),
          start_(attention.trees.row_starts[row]),
          length_(attention.trees.row_starts[row + 1] - start_),
          slots_(round_up(length_, lanes)) {
        const Index table = slots_ * padded();
        Parts parts{scratch(Scratch::mixer, 6 * table + 3 * most_queries * padded() +
                                                (2 * most_queries + 3) * slots_)};
        keys_ = parts.take(table);
        values_ = parts.take(table);
        key_columns_ = parts.take(table);
        value_columns_ = parts.take(table);
        to_keys_ = parts.take(table);
        to_values_ = parts.take(table);
        queries_ = parts.take(most_queries * padded());
        gradients_ = parts.take(most_queries * padded());
        mixed_ = parts.take(most_queries * padded());
        weights_ = parts.take(most_queries * slots_);
        to_scores_ = parts.take(most_queries * slots_);
        places_ = parts.take(slots_);
        ends_ = reinterpret_cast<int*>(parts.take(slots_));
        spans_ = reinterpret_cast<KeySpan*>(parts.take(slots_));
        read_tree();
    }

    void forward(Index kv_head, float* output) {
        load_keys(kv_head);
        each_group(kv_head, [&](const auto& group, Index head) { forward(group, head, output); });
    }

    void backward(Index kv_head, const float* gradient, float* to_queries, float* to_keys) {
        load_keys(kv_head);
        to_columns(values_, value_columns_);
        __builtin_memset(to_keys_, 0, 2 * slots_ * padded() * sizeof(float));  // and to_values_
        each_group(kv_head, [&](const auto& group, Index head) {
            backward(group, head, gradient, to_queries);
        });
        for (Index key = 0; key < length_; ++key) {
            float* to = to_keys + key_offset(attention_.gradient_rows, key, kv_head);
            rotate<-1>(to_keys_ + key * padded(), key, 1 / log2_e, to);
            each_vector(width(), [&](Index at, Index count) {
                put(to + attention_.kv_heads * width() + at, load(to_values_ + key * padded() + at),
                    count);
            });
        }
    }

  private:
    /// Of a vector of keys.
    struct KeySpan {
        int least, greatest;  // of their ends
        int last_place;       // the greatest
        bool in_line;         // whether each comes one place after the one before it
    };

    Index width() const { return FixedWidth != 0 ? FixedWidth : attention_.head_width; }
    Index padded() const { return round_up(width(), lanes); }
    float scale() const { return 1 / __builtin_sqrtf(static_cast<float>(width())); }
    Index key_offset(const Index* rows, Index key, Index kv_head) const {
        return (rows ? rows[start_ + key] : start_ + key) * attention_.key_stride +
               kv_head * width();
    }
    Index query_offset(Index query, Index token, Index head) const {
        const Index row = attention_.words > 0 ? attention_.key_rows[start_ + token] : query;
        return row * attention_.query_stride + head * width();
    }

    Index place_of(Index key) const { return static_cast<Index>(places_[key]); }
    /// Of the bias from that token back to place 0.
    Index bias_offset(Index token, Index head) const {
        return head * attention_.bias_stride + attention_.bias_origin - place_of(token);
    }

    TOMNN_INLINE Vector bias_for(const float* by_place, Index first) const {
        if (spans_[first / lanes].in_line) return load(by_place + place_of(first));
        float each[lanes];
        for (Index lane = 0; lane < lanes; ++lane) each[lane] = by_place[place_of(first + lane)];
        return load(each);
    }

    void read_tree() {
        for (Index first = 0; first < slots_; first += lanes) {
            Index least = length_;
            Index greatest = 0;
            Index last_place = 0;
            bool in_line = true;
            for (Index key = first; key < first + lanes; ++key) {
                const bool real = key < length_;
                const Index end = real ? attention_.trees.ends[start_ + key] - start_ : 0;
                ends_[key] = static_cast<int>(end);
                places_[key] =
                    real ? static_cast<float>(attention_.trees.positions[start_ + key]) : 0;
                if (real) least = lesser(least, end);
                greatest = greater(greatest, end);
                last_place = greater(last_place, place_of(key));
                in_line = in_line && (!real || place_of(key) - place_of(first) == key - first);
            }
            spans_[first / lanes] = {static_cast<int>(least), static_cast<int>(greatest),
                                     static_cast<int>(last_place), in_line};
        }
    }

    /// Writes a gradient. A word's is the sum of its tokens'.
    TOMNN_INLINE void put(float* to, Vector value, Index count) const {
        store(to, attention_.words > 0 ? load(to, count) + value : value, count);
    }

    /// Scales a head, and turns each pair (i, i + width / 2) by the token's angle. Direction 1
    /// fills a padded row, and -1 turns a gradient back.
    template <int Direction>
    TOMNN_INLINE void rotate(const float* from, Index token, float factor, float* to) const {
        const auto write = [&](Index at, Vector value, Index count) {
            if (Direction < 0) return put(to + at, value * factor, count);
            store(to + at, value * factor, count);
        };
        if (Direction > 0 && padded() != width()) store(to + padded() - lanes, Vector{});
        if (attention_.rotary == nullptr) {
            return each_vector(
                width(), [&](Index at, Index count) { write(at, load(from + at, count), count); });
        }
        const float* cosines =
            attention_.rotary + attention_.trees.positions[start_ + token] * 2 * width();
        const auto sines = [&](Index at, Index count) {
            return load(cosines + width() + at, count) * static_cast<float>(Direction);
        };
        if (width() == lanes) {
            const Vector value = load(from);
            return write(0, value * load(cosines) + swap_lanes<lanes / 2>(value) * sines(0, lanes),
                         lanes);
        }
        const Index half = width() / 2;
        each_vector(half, [&](Index at, Index count) {
            const Vector low = load(from + at, count);
            const Vector high = load(from + half + at, count);
            const Vector cosine = load(cosines + at, count);
            const Vector sine = sines(half + at, count);
            write(at, low * cosine - high * sine, count);
            write(half + at, high * cosine + low * sine, count);
        });
    }

    /// From [key][channel] to [vector of keys][channel][lane].
    void to_columns(const float* rows, float* columns) const {
        for (Index first = 0; first < slots_; first += lanes) {
            for (Index at = 0; at < padded(); at += lanes) {
                Vector square[lanes];
                TOMNN_UNROLL
                for (Index line = 0; line < lanes; ++line) {
                    square[line] = load(rows + (first + line) * padded() + at);
                }
                transpose(square);
                TOMNN_UNROLL
                for (Index line = 0; line < lanes; ++line) {
                    store(columns + first * padded() + (at + line) * lanes, square[line]);
                }
            }
        }
    }

    void load_keys(Index kv_head) {
        const Row self = *this;  // a copy, which the stores below cannot alias
        for (Index key = 0; key < self.length_; ++key) {
            const float* from =
                self.attention_.keys + self.key_offset(self.attention_.key_rows, key, kv_head);
            self.rotate<1>(from, key, 1, self.keys_ + key * self.padded());
            each_vector(self.width(), [&](Index at, Index count) {
                store(self.values_ + key * self.padded() + at,
                      load(from + self.attention_.kv_heads * self.width() + at, count));
            });
        }
        for (Index at = length_ * padded(); at < slots_ * padded(); at += lanes) {
            store(keys_ + at, Vector{});
            store(values_ + at, Vector{});
        }
        to_columns(keys_, key_columns_);
    }

    /// The small groups come first, where there are few keys.
    template <int Count = 1, class Body>
    TOMNN_INLINE void each_group(Index kv_head, Body body) {
        const Index heads = attention_.heads / attention_.kv_heads;
        const Index start = attention_.query_starts[row_];
        const Index size = attention_.query_starts[row_ + 1] - start;
        constexpr int next = Count == 1 ? 4 : 2 * Count;
        const Index end = Count == most_queries ? size : size % next;
        for (Index first = size % Count; first < end; first += Count) {
            Group<Count> group{start + first, {}, static_cast<int>(length_), 0};
            for (Index query = 0; query < Count; ++query) {
                const Index at = group.first + query;
                const auto token = static_cast<int>(
                    (attention_.query_tokens ? attention_.query_tokens[at] : at) - start_);
                group.tokens[query] = token;
                group.earliest = token < group.earliest ? token : group.earliest;
                group.latest = token > group.latest ? token : group.latest;
            }
            if (attention_.window > 0) {
                Index least = length_;
                for (const int token : group.tokens) least = lesser(least, place_of(token));
                group.nearest_hidden = static_cast<int>(greater(least - attention_.window, -1));
            }
            for (Index head = kv_head * heads; head < (kv_head + 1) * heads; ++head) {
                body(group, head);
            }
        }
        if constexpr (Count < most_queries) each_group<next>(kv_head, body);
    }

    /// Calls body(first key) for each vector of keys in which the group sees one.
    template <int Count, class Body>
    TOMNN_INLINE void each_vector_of_keys(const Group<Count>& group, Body body) const {
        const KeySpan* span = spans_;
        const Index earliest = group.earliest;
        for (Index first = 0, latest = group.latest; first <= latest; first += lanes, ++span) {
            if (span->greatest > earliest && span->last_place > group.nearest_hidden) body(first);
        }
    }

    /// Calls body(key, slot) for each key that the group sees. Query q's weight for it is in
    /// slot + q * lanes.
    template <int Count, class Body>
    TOMNN_INLINE void each_key(const Group<Count>& group, Body body) const {
        const int* ends = ends_;
        const int earliest = group.earliest;
        each_vector_of_keys(group, [&](Index first) {
            const Index end = lesser(first + lanes, group.latest + 1);
            Index key = first;
            if (spans_[first / lanes].least > earliest) {
                for (; key + 4 <= end; key += 4) {
                    TOMNN_UNROLL
                    for (Index next = 0; next < 4; ++next)
                        body(key, first * (Count - 1) + key, next);
                }
            }
            for (; key < end; ++key) {
                if (ends[key] > earliest) body(key, first * (Count - 1) + key, 0);
            }
        });
    }

    /// sums[query][lane] += rows[query] . (the key of that lane)
    template <int Count>
    TOMNN_INLINE void dot(const float* rows, const float* columns, Vector (&sums)[Count]) const {
        const Index channels = width();
        TOMNN_UNROLL
        for (Index channel = 0; channel < channels; ++channel) {
            const Vector column = load(columns + channel * lanes);
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                sums[query] += column * rows[query * padded() + channel];
            }
        }
    }

    template <int Count>
    TOMNN_INLINE void fetch_ahead(const float* head, Index stride) const {
        TOMNN_UNROLL
        for (Index query = 0; query < Count; ++query) {
            for (Index at = 0; at < width(); at += 16)
                __builtin_prefetch(head + query * stride + at);
        }
    }

    template <int Count>
    TOMNN_INLINE void add_locality(const Group<Count>& group, Index head, Index first,
                                   Vector (&scores)[Count]) const {
        const auto window = static_cast<float>(attention_.window > 0 ? attention_.window : length_);
        TOMNN_UNROLL
        for (Index query = 0; query < Count; ++query) {
            const Index token = group.tokens[query];
            if (attention_.bias != nullptr)
                scores[query] +=
                    bias_for(attention_.bias + bias_offset(token, head), first) * log2_e;
            scores[query] = load(places_ + first) > places_[token] - window
                                ? scores[query]
                                : splat(-__builtin_inff());
        }
    }

    /// From to_scores_.
    template <int Count>
    void bias_backward(const Group<Count>& group, Index head) const {
        float* to_row = attention_.to_bias + row_ * attention_.heads * attention_.bias_stride;
        for (Index query = 0; query < Count; ++query) {
            float* by_place = to_row + bias_offset(group.tokens[query], head);
            each_vector_of_keys(group, [&](Index first) {
                const float* from = to_scores_ + first * Count + query * lanes;
                if (spans_[first / lanes].in_line)
                    return add_to(by_place + place_of(first), load(from), lanes);
                for (Index lane = 0; lane < lanes; ++lane)
                    by_place[place_of(first + lane)] += from[lane];
            });
        }
    }

    /// Fills queries_ and weights_, and returns what would make each query's weights add up to 1.
    template <int Count>
    TOMNN_INLINE EachQuery<Count> softmax(const Group<Count>& group, Index head) const {
        for (Index query = 0; query < Count; ++query) {
            const Index token = group.tokens[query];
            rotate<1>(attention_.queries + query_offset(group.first + query, token, head), token,
                      scale() * log2_e, queries_ + query * padded());
        }
        fetch_ahead<Count>(
            attention_.queries + query_offset(group.first + Count, group.tokens[0], head),
            attention_.query_stride);
        float* weights = weights_;
        const Vector hidden = splat(-__builtin_inff());
        Vector each[Count];
        TOMNN_UNROLL
        for (Vector& largest : each) largest = hidden;
        each_vector_of_keys(group, [&](Index first) {
            Vector scores[Count] = {};
            if (first + lanes > group.earliest || spans_[first / lanes].least <= group.latest) {
                const Integers keys = lane_numbers + static_cast<int>(first);
                Integers ends;
                __builtin_memcpy(&ends, ends_ + first, sizeof ends);
                TOMNN_UNROLL
                for (Index query = 0; query < Count; ++query) {
                    scores[query] = keys <= group.tokens[query] ? Vector{} : hidden;
                    scores[query] = ends > group.tokens[query] ? scores[query] : hidden;
                }
            }
            dot(queries_, key_columns_ + first * padded(), scores);
            if (attention_.slopes != nullptr) {
                TOMNN_UNROLL
                for (Index query = 0; query < Count; ++query) {
                    scores[query] += (load(places_ + first) - places_[group.tokens[query]]) *
                                     (attention_.slopes[head] * log2_e);
                }
            }
            if (attention_.bias != nullptr || attention_.window > 0)
                add_locality(group, head, first, scores);
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                each[query] = larger(scores[query], each[query]);
                store(weights + first * Count + query * lanes, scores[query]);
            }
        });
        const EachQuery<Count> largest(fold_each<larger>(each));
        TOMNN_UNROLL
        for (Vector& total : each) total = Vector{};
        each_vector_of_keys(group, [&](Index first) {
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                float* place = weights + first * Count + query * lanes;
                const Vector weight = power_of_two(load(place) - largest[query]);
                each[query] += weight;
                store(place, weight);
            }
        });
        return EachQuery<Count>(1.0F / fold_each<plus>(each));
    }

    template <int Count>
    [[gnu::noinline]] void forward(const Group<Count>& __restrict group, Index head,
                                   float* output) const __restrict {
        fetch_ahead<Count>(output + (group.first * attention_.heads + head) * width(),
                           attention_.heads * width());
        const EachQuery<Count> inverse = softmax(group, head);
        each_vector(width(), [&](Index at, Index count) {
            Vector sums[Count] = {};
            each_key(group, [&](Index key, Index slot, Index next) {
                const Vector value = load(values_ + (key + next) * padded() + at);
                const float* weights = opaque(weights_ + slot) + next;
                TOMNN_UNROLL
                for (Index query = 0; query < Count; ++query) {
                    sums[query] += value * weights[query * lanes];
                }
            });
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                store(output + ((group.first + query) * attention_.heads + head) * width() + at,
                      sums[query] * inverse[query], count);
            }
        });
    }

    /// From gradients_, which are scaled by `inverse` in place of the weights, to to_scores_.
    template <int Count>
    TOMNN_INLINE void softmax_backward(const Group<Count>& group,
                                       const EachQuery<Count>& inverse) const {
        const float* weights = weights_;
        float* to_scores = to_scores_;
        Vector sums[Count] = {};
        each_vector_of_keys(group, [&](Index first) {
            Vector to_weights[Count] = {};
            dot(gradients_, value_columns_ + first * padded(), to_weights);
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                const Index slot = first * Count + query * lanes;
                sums[query] += load(weights + slot) * to_weights[query];
                store(to_scores + slot, to_weights[query]);
            }
        });
        const EachQuery<Count> mean(fold_each<plus>(sums) * load(inverse.values));
        each_vector_of_keys(group, [&](Index first) {
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                const Index slot = first * Count + query * lanes;
                store(to_scores + slot,
                      load(weights + slot) * (load(to_scores + slot) - mean[query]));
            }
        });
    }

    template <int Count>
    [[gnu::noinline]] void backward(const Group<Count>& __restrict group, Index head,
                                    const float* gradient, float* to_queries) const __restrict {
        fetch_ahead<Count>(gradient + (group.first * attention_.heads + head) * width(),
                           attention_.heads * width());
        fetch_ahead<Count>(to_queries + query_offset(group.first, group.tokens[0], head),
                           attention_.query_stride);
        const EachQuery<Count> inverse = softmax(group, head);
        for (Index query = 0; query < Count; ++query) {
            const float* from =
                gradient + ((group.first + query) * attention_.heads + head) * width();
            each_vector(width(), [&](Index at, Index count) {
                store(gradients_ + query * padded() + at, load(from + at, count) * inverse[query]);
            });
        }
        softmax_backward(group, inverse);
        if (attention_.to_bias != nullptr) bias_backward(group, head);
        for (Index at = 0; at < padded(); at += lanes) {
            Vector queries[Count], gradients[Count], sums[Count] = {};
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                queries[query] = load(queries_ + query * padded() + at);
                gradients[query] = load(gradients_ + query * padded() + at);
            }
            each_key(group, [&](Index key, Index slot, Index next) {
                const Index place = (key + next) * padded() + at;
                const float* weights = opaque(weights_ + slot) + next;
                const float* to_scores = opaque(to_scores_ + slot) + next;
                const Vector seen = load(keys_ + place);
                Vector to_key = load(to_keys_ + place);
                Vector to_value = load(to_values_ + place);
                TOMNN_UNROLL
                for (Index query = 0; query < Count; ++query) {
                    sums[query] += seen * to_scores[query * lanes];
                    to_key += queries[query] * to_scores[query * lanes];
                    to_value += gradients[query] * weights[query * lanes];
                }
                store(to_keys_ + place, to_key);
                store(to_values_ + place, to_value);
            });
            TOMNN_UNROLL
            for (Index query = 0; query < Count; ++query) {
                store(mixed_ + query * padded() + at, sums[query]);
            }
        }
        for (Index query = 0; query < Count; ++query) {
            const Index token = group.tokens[query];
            rotate<-1>(mixed_ + query * padded(), token, scale(),
                       to_queries + query_offset(group.first + query, token, head));
        }
    }

    const Attention attention_;
    const Index row_, start_, length_, slots_;
    float *keys_, *values_, *to_keys_, *to_values_;  // [slots, padded]
    float *key_columns_, *value_columns_;            // see to_columns
    float *queries_, *gradients_, *mixed_;           // [most_queries, padded]
    float *weights_, *to_scores_;                    // [vector of keys][query][lane]
    float* places_;                                  // per key
    int* ends_;                                      // per key
    KeySpan* spans_;                                 // per vector of keys
};

/// Calls body(Row, key head) for some of the key heads of one row.
template <class Body>
void each_head(const Attention& attention, Index row, Index begin, Index end, Body body) {
    const auto work = [&](auto&& made) {
        for (Index kv_head = begin; kv_head < end; ++kv_head) body(made, kv_head);
    };
    if (attention.head_width == 16) return work(Row<16>(attention, row));
    work(Row<0>(attention, row));
}

/// The same for all. A row is divided only where there are too few to share out.
template <class Body>
void each_head(const Attention& attention, Body body) {
    const Index heads = attention.kv_heads;
    const Index parts = attention.trees.rows < 8 * thread_count() ? heads : 1;
    parallel(attention.trees.rows * parts, [&](Index item) {
        const Index part = item % parts;
        each_head(attention, item / parts, heads * part / parts, heads * (part + 1) / parts, body);
    });
}

}  // namespace

void attend(const Attention& attention, float* output) {
    each_head(attention, [=](auto& row, Index kv_head) { row.forward(kv_head, output); });
}

void attend_backward(const Attention& attention, const float* gradient, float* to_queries,
                     float* to_keys) {
    if (attention.words == 0) {
        return each_head(attention, [=](auto& row, Index kv_head) {
            row.backward(kv_head, gradient, to_queries, to_keys);
        });
    }
    parallel_sum(attention.trees.rows, attention.words * attention.key_stride, to_queries,
                 [&](Index number, float* sums) {
                     each_head(
                         attention, number, 0, attention.kv_heads, [=](auto& row, Index kv_head) {
                             row.backward(kv_head, gradient, sums, sums + (to_keys - to_queries));
                         });
                 });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
