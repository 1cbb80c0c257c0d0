"""Pass Workbench: build, run and inspect Apache TVM pass pipelines."""

__version__ = "0.1.0"

NAME = "Pass Workbench"
APPLICATION_ID = "dev.passworkbench.PassWorkbench"
