#pragma once

namespace tomnn::python {

/// Is given a request, and calls tomnn_reply before it returns. python/tomnn/host is its other end.
using Callback = void (*)(const char* request);

/// From now on this process loads Python plugins.
void attach(Callback callback);

}  // namespace tomnn::python
