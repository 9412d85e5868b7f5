#pragma once

// Calls into Python. Values cross as JSON, through ctypes, which takes the GIL for each call and
// leaves it free in between. Tensors cross through two operators, which keeps their autograd graph.

#include <ATen/core/Tensor.h>

#include <boost/core/noncopyable.hpp>
#include <functional>
#include <string>
#include <vector>

#include "python/attach.hpp"
#include "system/json.hpp"

namespace tomnn::python {

using host::Json;
using Tensors = std::vector<at::Tensor>;

void connect(Callback callback);

struct Reply {
    Json value;
    Tensors tensors = {};
};

/// Answers what Python asks in the middle of a call.
using Helper = std::function<Reply(const std::string& question, const Json& about)>;

/// A Python exception is thrown with its traceback, and a tomnn.InputError as an InputError.
Reply call_host(const char* function, const Json& arguments);

/// An instance of a Python plugin's class, inside the wrapper for its kind.
class Object : boost::noncopyable {
  public:
    /// `supplied` are the arguments of its constructor that are no options, and the seed.
    Object(const std::string& reference, const Settings& settings, const Json& supplied);
    ~Object();

    Reply call(const char* method, const Json& arguments = Json::object(), Tensors tensors = {},
               const Helper& helper = {}) const;

  private:
    std::int64_t handle_;
};

}  // namespace tomnn::python
