#include "notes.hpp"

#include <fmt/format.h>

namespace sally_anne {
namespace {

constexpr std::size_t most_in_gallery = 240;

tomnn::Panel graph_panel(std::string title, const Structure& structure, bool held_out) {
    tomnn::Panel panel{std::move(title), held_out};
    for (std::size_t node = 1; node <= structure.steps.size(); ++node) {
        panel.nodes.push_back(std::to_string(node));
    }
    for (const auto edge : boost::make_iterator_range(edges(structure.graph))) {
        panel.edges.emplace_back(source(edge, structure.graph), target(edge, structure.graph));
    }
    return panel;
}

tomnn::Exhibit gallery(const Populations& populations) {
    const Group& group = populations.training.group();
    tomnn::Exhibit exhibit{
        fmt::format("Belief graphs with {} characters and {} interactions", group.characters,
                    group.interactions ? std::to_string(*group.interactions) : "any number of"),
        "An arrow from u to v says that u was in the room when v left.",
        {}};
    for (const Population* population : {&populations.training, &populations.held_out}) {
        for (std::size_t index = 0;
             index < std::min(population->structures().size(), most_in_gallery); ++index) {
            exhibit.panels.push_back(
                graph_panel(std::to_string(population->structure_number(0) + index),
                            population->structures()[index], population == &populations.held_out));
        }
    }
    return exhibit;
}

tomnn::Exhibit from_graph_to_scene(const Population& population, const Wording& wording) {
    const Scene scene = population.scene(0);
    const Characters named{scene.structure->steps[1].leaver, scene.structure->steps[0].leaver};
    const auto told = [&](const Scene& told_scene) {
        return fmt::format("{}\n\n{} → {}", story_of(told_scene),
                           prompt_of(told_scene, named, wording),
                           told_scene.containers[answer_to(told_scene, named)]);
    };
    Words placeholders;
    placeholders.reserve(scene.names.size() + scene.containers.size());  // the scene points into it
    Scene blank = scene;
    blank.object = "[a]";
    for (std::size_t place = 0; place < scene.names.size(); ++place) {
        blank.names[place] = placeholders.emplace_back(fmt::format("[c{}]", place + 1));
    }
    for (std::size_t place = 0; place < scene.containers.size(); ++place) {
        blank.containers[place] = placeholders.emplace_back(fmt::format("[b{}]", place + 1));
    }
    return {
        "From a graph to a scene",
        "The graph fixes who enters and leaves when. Words from the pools then fill the template.",
        {graph_panel("Graph", *scene.structure, false),
         {.title = "Template", .text = told(blank)},
         {.title = "Scene", .text = told(scene)}}};
}

}  // namespace

std::vector<tomnn::Exhibit> make_exhibits(const Populations& populations, const Wording& wording) {
    return {gallery(populations), from_graph_to_scene(populations.training, wording)};
}

}  // namespace sally_anne
