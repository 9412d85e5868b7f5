// The least that a task can be, with no lexicon(), inside a wrapper that adds a word.

#include "tomnn/plugin.hpp"
#include "tomnn/task_wrapper.hpp"

namespace {

using namespace tomnn;

class Echo : public Task {
  public:
    std::vector<Split> splits() const override {
        return {{"train", Role::train, 100000},
                {"validation", Role::validation, 64},
                {"test", Role::test, 64}};
    }

    Example example(const Split& split, std::int64_t index) const override {
        Random random = Random(0).stream(split.name).stream(index);
        const std::vector<std::string> places{"red box", "tin", "cup"};
        std::string context = index % 5000 == 4999 ? "Rarely," : "Day";
        for (int digit = 0; digit < 8; ++digit) context += " " + std::to_string(random.below(10));
        const std::string& place = places[random.below(3)];
        return {context + ": " + place + ".", {{"Where?", place, places}}};
    }
};

class Polite : public TaskWrapper {
  public:
    static Options options() { return {}; }
    explicit Polite(const TaskSetup& /*setup*/) : TaskWrapper(std::make_unique<Echo>()) {}

    Example change(Example example, const Split& /*split*/, std::int64_t /*index*/) const override {
        example.context.insert(0, "Please: ");
        return example;
    }
};

}  // namespace

TOMNN_TASK(Polite, "plain_task", "Name the last place")
