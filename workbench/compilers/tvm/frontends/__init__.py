"""ONNX and PyTorch models as graphs of nodes, for checking TVM's importers against them.

Each framework's module imports the framework, so it is itself imported only when needed.
"""
