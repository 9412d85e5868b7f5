// A task that is sound but for the fault that its option names.

#include <atomic>
#include <cstdlib>
#include <fstream>

#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

class FaultyTask : public Task {
  public:
    static Options options() { return {Option::text("fault", "none", "")}; }
    explicit FaultyTask(const TaskSetup& setup)
        : fault_(setup.settings.text("fault")), seed_(setup.seed) {
        if (const char* log = std::getenv("SET_UP_LOG")) std::ofstream(log, std::ios::app) << '.';
        if (fault_ == "crashes_in_set_up") std::abort();
        if (fault_ == "exits_in_set_up") std::exit(0);
        if (fault_ == "throws_in_set_up") throw std::runtime_error("out of cheese");
        if (fault_ == "crashes_at_exit") std::atexit(std::abort);
    }

    std::vector<Split> splits() const override {
        return {{"train", Role::train, 50},
                {fault_ == "escapes" ? "../test" : "test", Role::test,
                 fault_ == "sized_by_seed" ? Random(seed_).below(40) + 10 : 50}};
    }
    Lexicon lexicon() const override { return {{"a", "b", "c"}}; }

    Example example(const Split& split, std::int64_t index) const override {
        const std::string word =
            Random(fault_ == "keeps_state" ? ++calls_ : index).below(2) == 0 ? "a" : "b";
        return {fault_ == "unknown_word" ? "z" : word,
                {{split.role == Role::train ? "c" : "c c",
                  fault_ == "outside_choices" ? "c" : word,
                  {"a", "b"}}}};
    }

  private:
    std::string fault_;
    std::uint64_t seed_;
    mutable std::atomic<std::int64_t> calls_ = 0;
};

}  // namespace

TOMNN_TASK(FaultyTask, "faulty_task", "Broken on purpose")
