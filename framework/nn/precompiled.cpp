// Gives the precompiled LibTorch headers a target to belong to.
