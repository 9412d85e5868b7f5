// Which colour is named most often? Training lists are short, and test lists are longer.

#include <tomnn/plugin.hpp>

namespace {

using namespace tomnn;

class Majority : public Task {
  public:
    static Options options() {
        return {Option::integer("length", 9, "Words in a training list.").range(1, 1000),
                Option::integer("test_length", 21, "Words in a test list.").range(1, 1000)};
    }

    explicit Majority(const TaskSetup& setup) : settings_(setup.settings), random_(setup.seed) {
        for (const char* key : {"length", "test_length"}) {
            if (settings_.integer(key) % 2 == 0) settings_.reject(key, "allows ties; make it odd");
        }
    }

    std::vector<Split> splits() const override {
        return {{"train", Role::train, 100000},
                {"validation", Role::validation, 1000},
                {"test", Role::test, 1000}};
    }

    Lexicon lexicon() const override { return {{"red", "blue"}, {"Most are"}}; }

    Example example(const Split& split, std::int64_t index) const override {
        Random random = random_.stream(split.name).stream(index);  // the only source of chance
        const auto length = settings_.integer(split.role == Role::test ? "test_length" : "length");
        std::string context;
        std::string last;
        std::int64_t lead = 0;
        for (std::int64_t word = 0; word < length; ++word) {
            last = random.below(2) == 0 ? "red" : "blue";
            context += (word == 0 ? "" : " ") + last;
            lead += last == "red" ? 1 : -1;
        }
        return {context,
                {{.prompt = "Most are",
                  .answer = lead > 0 ? "red" : "blue",
                  .choices = {"red", "blue"},
                  .tags = {{"lead", std::abs(lead)}},     // a slice of the results for each value
                  .baselines = {{"last_word", last}}}}};  // a shortcut to compare the model with
    }

  private:
    Settings settings_;
    Random random_;
};

}  // namespace

TOMNN_TASK(Majority, "my_task", "Which colour is named most often")
