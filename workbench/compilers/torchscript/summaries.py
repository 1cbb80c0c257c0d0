"""Summaries of the common passes, since PyTorch's bindings have none. A pass works without one."""

SUMMARIES = {
    "batch_mm": "Batch matrix products that are summed, or that share an operand.",
    "canonicalize": "Renumber the values, and put the outputs of blocks in a standard order.",
    "complete_shape_analysis": (
        "Infer tensor types from the example input shapes. arg2 says that inputs need gradients."
    ),
    "concat_frozen_linear": "Join linear layers with constant weights that share their input.",
    "constant_loop_unrolling": "Unroll the loops that have a constant trip count.",
    "constant_pooling": "Move constants to the top of the graph, and merge equal ones.",
    "constant_propagation": "Evaluate ops on constants, and drop branches that cannot be taken.",
    "convert_frozen_ops_to_mkldnn": "Run convolutions and their neighbours in oneDNN's layout.",
    "create_autodiff_subgraphs": "Gather differentiable ops into subgraphs.",
    "cse": "Compute each repeated expression once.",
    "custom_pattern_based_rewrite_graph": (
        "Replace each match of one printed graph, pattern, by another, fused_node_name."
    ),
    "dce": "Remove the nodes that have no effect on the results.",
    "decompose_ops": "Split addmm and the normalisations into simpler ops.",
    "erase_shape_information": "Make every tensor type a plain Tensor again.",
    "fold_convbn": "Fold BatchNorm submodules into the Conv submodules before them.",
    "fold_frozen_conv_add_or_sub": "Fold the addition of a constant into a convolution's bias.",
    "fold_frozen_conv_bn": "Fold a batch norm into the convolution before it. Freeze first.",
    "fold_frozen_conv_mul_or_div": "Fold scaling by a constant into a convolution's weights.",
    "fold_frozen_linear_bn": "Fold a batch norm into the linear layer before it. Freeze first.",
    "freeze": (
        "Inline the submodules, and make constants of the weights and attributes. Unlike "
        "torch.jit.freeze, it folds no batch norm."
    ),
    "fuse_add_relu": "Fuse an addition and the relu after it into aten::_add_relu.",
    "fuse_addmm": "Fuse a matrix product and an addition into aten::addmm.",
    "fuse_linear": "Fuse a matrix product and its bias into aten::linear.",
    "fuse_tensorexprs": "Gather pointwise ops of known shape into groups for the NNC fuser.",
    "inline": "Replace calls of functions and methods by their bodies.",
    "lint": "Check the graph's invariants, and change nothing.",
    "loop_unrolling": "Unroll small loops, in whole or in part.",
    "lower_all_tuples": "Replace tuples by their fields, and fail where one would remain.",
    "optimize_frozen_graph": (
        "What torch.jit.freeze runs after freezing. arg1 allows folds that change rounding."
    ),
    "peephole": "Apply small local simplifications, such as dropping an addition of zero.",
    "remove_dropout": "Remove the dropouts of a module in eval mode.",
    "remove_mutation": "Replace in-place ops by functional ones, if no alias is affected.",
}
