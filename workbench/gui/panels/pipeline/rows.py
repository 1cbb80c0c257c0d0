"""The pipeline's steps, merged with the passes that ran, as plain rows."""

from collections import defaultdict
from dataclasses import dataclass, field

from workbench.model import wording
from workbench.model.building import BUILD
from workbench.model.catalogue import Catalogue
from workbench.model.gating import GateDecision, forecast, info_of
from workbench.model.pipeline import SequentialStep, Step, Steps
from workbench.model.pipeline_text import format_arguments, sequential_keywords
from workbench.model.project import Project
from workbench.model.run import Run, Span


@dataclass(eq=False)
class PipelineRow:
    """A step, or something that TVM runs for one. `key` is the same from run to run."""

    key: str
    label: str
    parent: "PipelineRow | None" = None
    position: int = 0
    step: Step | None = None
    span: int | None = None
    detail: str = ""
    verdict: GateDecision = field(default_factory=GateDecision)
    children: "list[PipelineRow]" = field(default_factory=list)

    def add(self, child: "PipelineRow") -> "PipelineRow":
        child.parent, child.position = self, len(self.children)
        self.children.append(child)
        return child

    def walk(self) -> "list[PipelineRow]":
        return [row for child in self.children for row in (child, *child.walk())]


def build_rows(project: Project, catalogue: Catalogue, run: Run | None) -> PipelineRow:
    """Nested passes are listed only once the run has ended."""
    verdicts = forecast(project, catalogue)
    own = run.step_spans() if run else {}
    inside: dict[int | None, list[Span]] = defaultdict(list)
    required: dict[str | None, list[Span]] = defaultdict(list)
    for span in run.spans if run and run.status != "running" else ():
        (required[span.step] if span.role == "required" else inside[span.parent]).append(span)

    def add_nested(row: PipelineRow) -> None:
        spans = inside[row.span] if row.span is not None else []
        foreign = [span for span in spans if span.role == "foreign"]
        folded = row
        if foreign and run and run.spans[foreign[0].parent or 0].role != "foreign":
            count = wording.plural(len(foreign), "pass")
            folded = row.add(PipelineRow(f"{row.key}/foreign", f"{count} on other modules"))
        for number, span in enumerate(spans):
            holder = folded if span.role == "foreign" else row
            add_nested(holder.add(PipelineRow(f"{row.key}/{number}", span.name, span=span.index)))

    def add_steps(parent: PipelineRow, steps: Steps) -> None:
        for step in steps:
            verdict, span = verdicts[step.uid], own.get(step.uid)
            ran = iter(required[step.uid])
            for number, name in enumerate(info_of(step, catalogue).required):
                first = next(ran, None)
                if first or verdict.reason is None:
                    need = PipelineRow(
                        f"{step.uid}/needs/{number}", name, detail=f"required by {step.label}"
                    )
                    need.span = first.index if first else None
                    add_nested(parent.add(need))
            row = parent.add(PipelineRow(step.uid, step.label, step=step, verdict=verdict))
            row.span = span.index if span else None
            if isinstance(step, SequentialStep):
                words = [w for w in sequential_keywords(step) if w.startswith("opt_level")]
                row.detail = ", ".join(["Sequential", *words])
                add_steps(row, step.steps)
            else:
                entry = catalogue.entry(step.id)
                holds = entry.holds if entry else ()
                row.detail = ", ".join([*format_arguments(step, entry), *holds])
                if entry and entry.is_slot and not holds:
                    row.label += " (empty)"
                add_nested(row)

    root = PipelineRow("", "")
    add_steps(root, project.pipeline)
    if built := own.get(BUILD.uid):
        detail = "not part of the pipeline"
        add_nested(root.add(PipelineRow(BUILD.uid, BUILD.label, span=built.index, detail=detail)))
    return root
