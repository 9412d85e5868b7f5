#include "loader/scaffold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "loader/loader.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

void check_plugin_name(const std::string& name, bool in_python) {
    const bool plain = std::ranges::all_of(name, is_name_byte);
    if (!plain || name.empty() || name.size() > 64 || std::isalpha(name[0]) == 0) {
        throw InputError(fmt::format(
            "'{}' cannot name a plugin; start with a letter, then use letters, digits, '_' and '-'",
            name));
    }
    if (in_python) return;
    const std::set<std::string> cmake_targets{"all",     "clean", "help",  "install",
                                              "package", "test",  "torch", "c10"};
    if (cmake_targets.contains(name) || fs::exists(library_folder() / "plugins" / (name + ".so"))) {
        throw InputError(fmt::format("the name '{0}' is taken; try my_{0}", name));
    }
}

}  // namespace

fs::path scaffold(const std::string& kind, const fs::path& target) {
    const std::vector<std::string> kinds{"task", "model", "mixer", "evaluator", "experiment"};
    if (std::ranges::count(kinds, kind) == 0) {
        throw InputError(
            fmt::format("there is no template '{}'; did you mean {}? There are task, model, "
                        "mixer, evaluator and experiment",
                        kind, nearest(kind, kinds)));
    }
    fs::path made = target;
    if (kind == "experiment" && target.extension() != ".toml") made += ".toml";
    const bool in_python = kind != "experiment" && target.extension() == ".py";
    const std::string name = (in_python ? target.stem() : target.filename()).string();
    if (kind == "mixer" && !in_python)
        throw InputError(fmt::format("the template of a mixer is in Python; name it {}.py", name));
    if (kind != "experiment") check_plugin_name(name, in_python);
    if (fs::exists(made)) throw InputError(made.string() + " exists already; choose another name");

    const fs::path templates = share_folder() / "templates";
    if (kind == "experiment") {
        write_file(made, MappedFile(templates / "experiment.toml").bytes());
        return made;
    }
    if (in_python) {
        const std::string text(MappedFile(templates / "python" / (kind + ".py")).bytes());
        write_file(made, boost::replace_all_copy(text, "my_plugin", name));
        return made;
    }
    for (const auto& entry : fs::directory_iterator(templates / kind)) {
        const auto renamed = [&](std::string_view text) {
            return boost::replace_all_copy(std::string(text), "my_" + kind, name);
        };
        const std::string text = renamed(MappedFile(entry.path()).bytes());
        write_file(made / renamed(entry.path().filename().string()),
                   boost::replace_all_copy(text, "@PREFIX@",
                                           share_folder().parent_path().parent_path().string()));
    }
    return made;
}

}  // namespace tomnn::host
