"""An instrument of your own. Save this file, and the pipeline runs again."""

import tvm


@tvm.instrument.pass_instrument
class CountFunctions:
    """Plot how many functions the module has after each pass.

    Parameters
    ----------
    prefix : str
        Count only the functions whose name starts with this.
    """

    def __init__(self, prefix: str = ""):
        self.prefix = prefix

    def enter_pass_ctx(self):
        """Before the first pass."""

    def should_run(self, mod, info):
        """Return False to skip the pass called info.name."""
        return True

    def run_before_pass(self, mod, info):
        """Before each pass, nested ones included."""

    def run_after_pass(self, mod, info):
        """Each number in the dict that this returns is a point on a track of the timeline."""
        names = [var.name_hint for var in mod.get_global_vars()]
        return {"module (functions)": sum(name.startswith(self.prefix) for name in names)}

    def exit_pass_ctx(self):
        """After the last pass."""
