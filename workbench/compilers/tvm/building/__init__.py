"""The deployable build: what `tvm.compile` makes, resumed where a pipeline stopped."""

from workbench.compilers.tvm.building.ability import TvmBuilding

__all__ = ["TvmBuilding"]
