#include "tomnn/nn/mixer_stack.hpp"

namespace {

using namespace tomnn;

struct Listed : nn::MixerStack {
    static Options options() { return options_with({"gru", "attention"}); }
    using MixerStack::MixerStack;
};

}  // namespace

TOMNN_MODEL(Listed, "stack",
            "Any list of attention, mamba, deltanet, gru, lstm, scan and delta layers")
