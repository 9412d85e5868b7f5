// A task that is sound but for the fault that its option names.

#include <atomic>

#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

class FaultyTask : public Task {
  public:
    static Options options() { return {Option::text("fault", "none", "")}; }
    explicit FaultyTask(const TaskSetup& setup) : fault_(setup.settings.text("fault")) {}

    std::vector<Split> splits() const override {
        return {{"train", Role::train, 50},
                {fault_ == "escapes" ? "../test" : "test", Role::test, 50}};
    }
    Lexicon lexicon() const override { return {{"a", "b", "c"}}; }

    Example example(const Split& /*split*/, std::int64_t index) const override {
        const std::string word =
            Random(fault_ == "keeps_state" ? ++calls_ : index).below(2) == 0 ? "a" : "b";
        return {fault_ == "unknown_word" ? "z" : word,
                {{"c", fault_ == "outside_choices" ? "c" : word, {"a", "b"}}}};
    }

  private:
    std::string fault_;
    mutable std::atomic<std::int64_t> calls_ = 0;
};

}  // namespace

TOMNN_TASK(FaultyTask, "faulty_task", "Broken on purpose")
