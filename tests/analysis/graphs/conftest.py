import pytest
import tvm
from tvm import relax

from tests import graphs, models


@pytest.fixture(scope="session")
def staged():
    """Call it with a module and names of Relax passes to get the module before and after each."""

    def stages(module, *names):
        made = [tvm.script.from_source(module) if isinstance(module, str) else module]
        for name in names:
            made.append(getattr(relax.transform, name)()(made[-1]))
        return made

    return stages


@pytest.fixture(scope="session")
def encoder(staged):
    """TVM's modules of a transformer, by the pass that gave each."""
    names = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR", "ToNonDataflow")
    names += ("RemovePurityChecking", "CallTIRRewrite", "StaticPlanBlockMemory")
    return dict(zip(("input", *names), staged(models.transformer_module(4), *names), strict=True))


@pytest.fixture(scope="session")
def printed(encoder):
    return {name: graphs.printed(module) for name, module in encoder.items()}
