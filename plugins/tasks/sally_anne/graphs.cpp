#include "graphs.hpp"

#include <algorithm>
#include <bit>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/isomorphism.hpp>
#include <map>
#include <numeric>

namespace sally_anne {
namespace {

// Algorithm 1 tries every set of edges, 40 million of them for 8 characters. Whoever is in the
// room must be a parent of the next leaver, so this search only ever adds to those.
struct Search {
    int characters;
    std::vector<Template> found = {};
    Template parents = {};

    void extend(int leaver, unsigned room, int edges_left) {
        const int later = characters - 1 - leaver;
        if (edges_left < 0 || edges_left > later * (later + 1) / 2) return;
        if (later < 0) return found.push_back(parents);
        const unsigned staying = room & ~(1U << leaver);
        const unsigned absent = ((1U << characters) - (2U << leaver)) & ~staying;
        unsigned entering = 0;
        do {  // over the subsets of `absent`
            const unsigned watching = staying | entering;
            parents[leaver] = watching;
            const bool isolated = watching == 0 && room == 0;
            if (!isolated) extend(leaver + 1, watching, edges_left - std::popcount(watching));
            entering = (entering - absent) & absent;
        } while (entering != 0);
    }
};

template <class Graph>
Graph graph_of(const Template& shape, const Characters& leaving_order) {
    Graph graph(leaving_order.size());
    for (std::size_t leaver = 0; leaver < leaving_order.size(); ++leaver) {
        for (std::size_t parent = leaver + 1; parent < leaving_order.size(); ++parent) {
            if ((shape[leaver] >> parent & 1) != 0) {
                add_edge(leaving_order[parent], leaving_order[leaver], graph);
            }
        }
    }
    return graph;
}

}  // namespace

std::vector<Template> valid_templates(int characters, std::optional<int> interactions) {
    Search search{characters};
    const int most = interactions.value_or(characters * (characters - 1) / 2);
    for (int edges = interactions.value_or(0); edges <= most; ++edges) search.extend(0, 0, edges);
    return std::move(search.found);
}

std::optional<PerCharacter<Step>> walk(const BeliefGraph& graph, const Characters& leaving_order) {
    PerCharacter<Step> steps;
    std::array<bool, max_characters> present{};
    for (const int leaver : leaving_order) {
        Step step{{}, leaver};
        if (!present[leaver]) step.entering.push_back(leaver);
        present[leaver] = false;
        for (const int other : leaving_order) {
            const bool parent = edge(other, leaver, graph).second;
            if (present[other] && !parent) return std::nullopt;
            if (parent && !present[other]) step.entering.push_back(other);
            present[other] = parent;
        }
        steps.push_back(step);
    }
    return steps;
}

Structure make_structure(const Template& shape, const Characters& leaving_order) {
    const auto graph = graph_of<BeliefGraph>(shape, leaving_order);
    const auto steps = walk(graph, leaving_order);
    if (!steps) throw std::logic_error("a template fails the walk of Algorithm 2");
    return {graph, *steps};
}

std::vector<int> shape_classes(const std::vector<Template>& templates, int characters) {
    using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS>;
    using Degrees = std::vector<std::pair<std::size_t, std::size_t>>;
    // Only graphs with the same degrees can be isomorphic.
    std::map<Degrees, std::vector<std::pair<Graph, int>>> known;
    const Characters in_order = arrangement(characters, characters, 0);
    std::vector<int> classes;
    int count = 0;
    for (const Template& shape : templates) {
        const auto graph = graph_of<Graph>(shape, in_order);
        Degrees degrees;
        for (const int node : in_order) {
            degrees.emplace_back(in_degree(node, graph), out_degree(node, graph));
        }
        std::ranges::sort(degrees);
        auto& alike = known[degrees];
        const auto match = std::ranges::find_if(
            alike, [&](const auto& other) { return boost::isomorphism(graph, other.first); });
        classes.push_back(match != alike.end() ? match->second
                                               : alike.emplace_back(graph, count++).second);
    }
    return classes;
}

Characters belief_chain(const BeliefGraph& graph, const Characters& named) {
    Characters chain;
    for (const int next : named) {
        if (std::ranges::all_of(chain,
                                [&](int member) { return edge(member, next, graph).second; })) {
            chain.push_back(next);
        }
    }
    return chain;
}

std::int64_t arrangements(int characters, int chosen) {
    std::int64_t count = 1;
    for (int place = 0; place < chosen; ++place) count *= characters - place;
    return count;
}

Characters arrangement(int characters, int chosen, std::int64_t rank) {
    Characters order(characters);
    std::iota(order.begin(), order.end(), 0);
    for (int place = 0; place < chosen; ++place) {
        std::swap(order[place], order[place + rank % (characters - place)]);
        rank /= characters - place;
    }
    order.resize(chosen);
    return order;
}

}  // namespace sally_anne
