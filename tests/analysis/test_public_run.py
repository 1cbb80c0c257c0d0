import pytest

from workbench.analysis import exports
from workbench.model.ir import Function, PackedFunction
from workbench.model.pipeline import Call
from workbench.model.project import Checks, Input, Project
from workbench.model.run import Failure, Remark, Run, Span

FOLDER = "/home/jo/secret, v1.10 work"


@pytest.mark.parametrize("kind", exports.WRITERS)
def test_an_export_names_no_folder_and_no_script_argument(kind):
    project = Project(
        Input(f"{FOLDER}/model.py"),
        instruments=(Call("instrument.DumpIR", {"directory": "'/secret/dumps'"}),),
        checks=Checks(arrays=f"{FOLDER}/x.npz"),
    )
    message = f'Cannot read {FOLDER}/model.py: secret_token\n  File "C:\\secret\\acme.py", line 3'
    run = Run(project, status="error", failure=Failure(0, message), warnings=[Remark(0, message)])
    run.command = ("/secret/build.py", "--token", "secret_token")
    run.spans = [Span(0, None, 0, "P", None, "step", None, 0, 0, "changed", 1, 1, 1, note=message)]
    for number, text in enumerate(["x = 1", 'x = f("/secret/lib.so")']):
        packed = PackedFunction.of(Function("tvmscript", text))
        run.archive.add({number: {"main": packed.digest}}, [packed])
    text = exports.WRITERS[kind](run)
    assert "secret" not in text and "model.py" in text and "acme.py" in text
    assert kind != "html" or ("lib.so" in text and "dumps" in text)
    assert run.failure.message == message
