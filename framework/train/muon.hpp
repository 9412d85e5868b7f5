#pragma once

#include "train/parameters.hpp"

namespace tomnn::host {

/// The weights that Muon is for: those of two dimensions whose role is that of a matrix.
NamedTensors matrices_of(const Parameters& parameters, const nn::Model& model);

/// torch.optim.Muon with adjust_lr_fn="match_rms_adamw", so that one learning rate serves it and
/// AdamW. It orthogonalises in fp32 where PyTorch does in bf16, which most CPUs only emulate.
class Muon {
  public:
    /// `train` must outlive it.
    Muon(const NamedTensors& matrices, const TrainOptions& train);

    void update(double learning_rate, const Clipping& clipping);
    /// As momentum.<parameter>.
    NamedTensors state() const;

  private:
    /// Matrices of one shape, which are updated together, in few operations.
    struct Alike {
        std::vector<std::string> names;
        std::vector<Tensor> weights;
        Tensor momentum;  ///< [matrices, rows, columns]
    };

    const TrainOptions& train_;
    std::vector<Alike> alike_;
};

}  // namespace tomnn::host
