import time

from workbench.model import recording
from workbench.model.gating import PassInfoFields
from workbench.model.pipeline import Call
from workbench.model.project import Context, Project
from workbench.model.run import Invocation, Run


def test_a_long_recording_is_cut_at_each_fresh_call_in_linear_time():
    steps = tuple(Call("made.P", uid=str(n)) for n in range(80_000))
    calls = [Invocation(s.uid, Context(), PassInfoFields("P"), s.uid == "3", None) for s in steps]
    began = time.process_time()
    parts = recording.parts(Run(Project(pipeline=steps), invocations=calls))
    assert time.process_time() - began < 5
    assert parts == [(steps[:3], calls[:3]), (steps[3:], calls[3:])]
