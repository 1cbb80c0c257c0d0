"""An instrument of your own. Save this file, and the pipeline runs again."""

from workbench import jit


class CountOps(jit.PassInstrument):
    """Plot how many nodes of one kind the graph has after each pass.

    Parameters
    ----------
    kind : str
        The op to count.
    """

    def __init__(self, kind: str = "aten::relu"):
        self.kind = kind

    def run_after_pass(self, mod, info):
        return {f"{self.kind} (nodes)": len(mod.graph.findAllNodes(self.kind))}
