//! Reconstructs particle detector signals on CPU and GPU, with the same bits on each.
