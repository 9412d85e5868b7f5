#pragma once

namespace tomnn::nn {

/// Whether a model is being built or run only to find its cost, so that its values do not matter.
bool sketching();

}  // namespace tomnn::nn
