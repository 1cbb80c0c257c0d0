"""A pass of your own. Save this file, and the pipeline runs again."""

from tvm import relax


@relax.transform.function_pass(opt_level=0)
class LeakyRelu:
    """Replace each relu by a leaky one. It looks for Relax ops, so put it before LegalizeOps.

    Parameters
    ----------
    alpha : float
        The slope below zero.
    """

    def __init__(self, alpha: float = 0.01):
        self.alpha = alpha

    def transform_function(self, func, mod, ctx):
        return _Rewriter(mod, self.alpha).visit_expr(func)


@relax.expr_functor.mutator
class _Rewriter(relax.PyExprMutator):
    def __init__(self, mod, alpha):
        super().__init__(mod)
        self.alpha = alpha

    def visit_call_(self, call):
        call = self.visit_expr_post_order(call)
        if getattr(call.op, "name", None) == "relax.nn.relu":
            return relax.op.nn.leakyrelu(call.args[0], self.alpha)
        return call
