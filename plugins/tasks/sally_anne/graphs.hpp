#pragma once

// Belief graphs: the paper's Algorithms 1 and 2, and its Table 2.

#include <array>
#include <boost/container/static_vector.hpp>
#include <boost/graph/adjacency_matrix.hpp>
#include <cstdint>
#include <optional>
#include <vector>

namespace sally_anne {

inline constexpr int max_characters = 10;
template <class Item>
using PerCharacter = boost::container::static_vector<Item, max_characters>;
using Characters = PerCharacter<int>;

/// An edge (u, v) says that u was in the room when v left.
using BeliefGraph = boost::adjacency_matrix<boost::directedS>;

/// A graph on characters numbered in leaving order: bit u of element v is the edge (u, v).
using Template = std::array<std::uint16_t, max_characters>;

struct Step {
    Characters entering;
    int leaver;
};

/// A template with its characters permuted.
struct Structure {
    BeliefGraph graph;
    PerCharacter<Step> steps;
};

/// Every template with this many edges, or with any number, that has no isolated node and passes
/// walk().
std::vector<Template> valid_templates(int characters, std::optional<int> interactions);

/// Algorithm 2: who enters before each leaver. None if someone would watch without an edge.
std::optional<PerCharacter<Step>> walk(const BeliefGraph& graph, const Characters& leaving_order);

Structure make_structure(const Template& shape, const Characters& leaving_order);

/// For each template, the number of its class of isomorphic graphs.
std::vector<int> shape_classes(const std::vector<Template>& templates, int characters);

/// Table 2 at any order: a name joins the chain if every member so far has an edge to it.
Characters belief_chain(const BeliefGraph& graph, const Characters& named);

/// n! / (n - k)!, and the `rank`-th such choice of k out of n characters in order.
std::int64_t arrangements(int characters, int chosen);
Characters arrangement(int characters, int chosen, std::int64_t rank);

}  // namespace sally_anne
