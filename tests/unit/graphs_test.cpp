#include "tasks/sally_anne/graphs.hpp"

#include <bit>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/topological_sort.hpp>
#include <set>

#include "support.hpp"

BOOST_AUTO_TEST_SUITE(graphs)
using namespace sally_anne;

BOOST_AUTO_TEST_CASE(the_chain_rule_gives_all_27_cases_of_table_2) {
    std::string table;
    for (int cell = 0; cell < 27; ++cell) {
        BeliefGraph graph(3);
        boost::adjacency_list<> for_cycles(3);
        // Slowest to fastest: edges (2,3), (1,2), (1,3), each none, forward or backward.
        for (auto [from, to, state] :
             {std::array{1, 2, cell / 9}, {0, 1, cell / 3 % 3}, {0, 2, cell % 3}}) {
            if (state == 2) std::swap(from, to);
            if (state != 0) add_edge(from, to, graph);
            if (state != 0) add_edge(from, to, for_cycles);
        }
        try {
            std::vector<std::size_t> order;
            boost::topological_sort(for_cycles, std::back_inserter(order));
            table += std::to_string(belief_chain(graph, {0, 1, 2}).back() + 1);
        } catch (const boost::not_a_dag&) {
            table += 'X';
        }
    }
    BOOST_TEST(table == "13122213113123X1311312221X1");
}

BOOST_AUTO_TEST_CASE(templates_and_structures_are_those_of_table_4) {
    for (const auto& [n, m, templates, structures] : {std::array{4, 4, 5, 120},
                                                      {5, 7, 15, 1800},
                                                      {5, 8, 9, 1080},
                                                      {6, 7, 71, 51120},
                                                      {6, 8, 83, 59760},
                                                      {6, 9, 82, 59040}}) {
        BOOST_TEST(std::ssize(valid_templates(n, m)) == templates);
        BOOST_TEST(std::ssize(valid_templates(n, m)) * arrangements(n, n) == structures);
    }
}

BOOST_AUTO_TEST_CASE(the_search_finds_what_trying_every_edge_set_finds) {
    for (int n = 2; n <= 6; ++n) {
        const int pairs = n * (n - 1) / 2;
        std::vector<std::set<Template>> by_edges(pairs + 1);
        for (unsigned subset = 0; subset < 1U << pairs; ++subset) {  // Algorithm 1, as printed
            BeliefGraph graph(n);
            Template shape{};
            std::set<int> touched;
            for (int earlier = 0, bit = 0; earlier < n; ++earlier) {
                for (int later = earlier + 1; later < n; ++later, ++bit) {
                    if ((subset >> bit & 1) == 0) continue;
                    add_edge(later, earlier, graph);
                    shape[earlier] |= 1 << later;
                    touched.insert({earlier, later});
                }
            }
            if (std::ssize(touched) == n && walk(graph, arrangement(n, n, 0))) {
                by_edges[std::popcount(subset)].insert(shape);
            }
        }
        for (int m = 0; m <= pairs; ++m) {
            const std::vector<Template> found = valid_templates(n, m);
            BOOST_TEST(found.size() == by_edges[m].size());
            BOOST_TEST((std::set(found.begin(), found.end()) == by_edges[m]));
            BOOST_TEST(found.empty() ==
                       (m < (n + 1) / 2));  // the range that the error message offers
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
