// Libraries that must not get past loading. FAULT says why.

#include <csignal>
#include <string_view>

#include "tomnn/plugin.hpp"

namespace {

constexpr std::string_view fault = FAULT;

[[maybe_unused]] const int on_load = fault == "crashes_on_load" ? std::raise(SIGSEGV) : 0;

const tomnn::Factories factories{
    .options = []() -> tomnn::Options { throw std::runtime_error("no options today"); },
    .task = [](const tomnn::TaskSetup& /*setup*/) { return std::unique_ptr<tomnn::Task>(); }};

}  // namespace

extern "C" const tomnn::Handshake* ENTRY_POINT() {
    static const tomnn::Handshake offer{
        fault == "other_api" ? 99 : tomnn::api_major,
        fault == "older_api" ? tomnn::api_minor - 1 : tomnn::api_minor,
        fault == "other_abi" ? 1 - tomnn::cxx_abi : tomnn::cxx_abi,
        fault == "other_libtorch" ? 1U : 0U,
        13,
        "task",
        FAULT,
        "",
        &factories};
    return &offer;
}
