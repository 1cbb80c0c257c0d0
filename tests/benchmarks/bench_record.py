"""Recording a script with all its IR, against the same script under TVM's DumpIR.

The script loads MiniLM or the 32-layer transformer, and runs `relax.get_default_pipeline` in a
PassContext. Each contestant is a whole fresh process, timed from its start to its exit, so the
recorder pays for the `workbench` command and for its own imports. Both pay for importing TVM and
loading the model, which pulls that ratio towards 1; so the script also times its pipeline alone.
The contestants take turns after one warm-up round, and medians are compared.
"""

import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests import models
from tests.benchmarks.figures import Figure, medians
from workbench.model import wording
from workbench.storage import run_file

ROUNDS = 5

SCRIPT = """
import sys, time, tvm

path, *dump = sys.argv[1:]
if path.endswith(".json"):
    module = tvm.ir.load_json(open(path).read())
else:
    import onnx
    from tvm.relax.frontend.onnx import from_onnx

    module = from_onnx(onnx.load(path), shape_dict={shapes})
began = time.perf_counter()
with tvm.target.Target("llvm") as target:
    with tvm.transform.PassContext(instruments=[tvm.instrument.DumpIR(d) for d in dump]):
        tvm.relax.get_default_pipeline(target)(module)
print(time.perf_counter() - began)
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from _compare("MiniLM", models.minilm(), Path(folder))
        yield from _compare("32 layers", models.transformer(folder, 32), Path(folder))


def _compare(name, source, folder):
    script, output = folder / "build.py", folder / "build.pwbrun"
    script.write_text(SCRIPT.format(shapes={k: list(v) for k, v in source.shapes.items()}))
    inside = defaultdict(list)

    def python(contestant, *words):
        printed = subprocess.check_output([sys.executable, *words], stderr=subprocess.PIPE)
        inside[contestant].append(float(printed))

    def dumped():
        python("dump", script, source.path, tempfile.mkdtemp(dir=folder))

    def recorded():
        python("record", "-m", "workbench", "record", "-o", output, script, source.path)

    contestants = {"dump": dumped, "record": recorded}
    medians(contestants, 1)
    inside.clear()
    whole = medians(contestants, ROUNDS)
    run = run_file.load(output)
    assert run.status == "ok" and set(run.archive.listings) == set(range(run.snapshots))
    pipeline = {contestant: statistics.median(taken) for contestant, taken in inside.items()}
    for what, times in (("whole process", whole), ("pipeline alone", pipeline)):
        detail = f"{wording.duration(times['record'])} / {wording.duration(times['dump'])}"
        ratio = times["record"] / times["dump"]
        yield Figure(f"{name}: recorded over DumpIR, {what}", ratio, 1.0, detail)
