"""A pass of your own. Save this file, and the pipeline runs again."""

from workbench import jit


class LeakyRelu(jit.GraphPass):
    """Replace each relu by a leaky one. It sees what is inlined, so put it after freeze or inline.

    Parameters
    ----------
    alpha : float
        The slope below zero.
    """

    def __init__(self, alpha: float = 0.01):
        self.alpha = alpha

    def transform_graph(self, graph):
        for node in graph.findAllNodes("aten::relu"):
            with graph.insert_point_guard(node):
                slope = graph.insertConstant(self.alpha)
                leaky = graph.insert("aten::leaky_relu", [node.input(), slope])
            node.output().replaceAllUsesWith(leaky)
            node.destroy()
