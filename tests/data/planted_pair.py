"""A plugin with a wrong rewrite that takes two ops to show: erf of a quotient loses its divisor."""

import tvm
from tvm import relax


def is_call(expr, name):
    return isinstance(expr, relax.Call) and isinstance(expr.op, tvm.ir.Op) and expr.op.name == name


@relax.expr_functor.mutator
class _Rewriter(relax.PyExprMutator):
    def visit_call_(self, call):
        call = self.visit_expr_post_order(call)
        if is_call(call, "relax.erf") and isinstance(call.args[0], relax.Var):
            producer = self.lookup_binding(call.args[0])
            if is_call(producer, "relax.divide"):
                return relax.op.erf(producer.args[0])
        return call


@relax.transform.function_pass(opt_level=0)
def DropDivisor(function, mod, context):
    return _Rewriter(mod).visit_expr(function)
