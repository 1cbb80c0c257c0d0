"""PyTorch's TorchScript. Importing any module of this package imports PyTorch."""
