"""The edited tree with the executed one hung on it, as plain rows."""

from collections import defaultdict
from dataclasses import dataclass, field

from workbench.model import wording
from workbench.model.building import BUILD
from workbench.model.catalogue import Catalogue
from workbench.model.gating import Verdict, forecast, info_of
from workbench.model.pipeline import Sequential, Step, Steps
from workbench.model.pipeline_text import format_arguments, sequential_keywords
from workbench.model.project import Project
from workbench.model.run import Run, Span


@dataclass(eq=False)
class Row:
    """A step, or something that TVM runs for one. `key` is the same from run to run."""

    key: str
    label: str
    parent: "Row | None" = None
    position: int = 0
    step: Step | None = None
    span: int | None = None
    detail: str = ""
    verdict: Verdict = field(default_factory=Verdict)
    children: "list[Row]" = field(default_factory=list)

    def add(self, child: "Row") -> "Row":
        child.parent, child.position = self, len(self.children)
        self.children.append(child)
        return child

    def walk(self) -> "list[Row]":
        return [row for child in self.children for row in (child, *child.walk())]


def build_rows(project: Project, catalogue: Catalogue, run: Run | None) -> Row:
    """Nested passes are listed only once the run has ended."""
    verdicts = forecast(project, catalogue)
    own = run.step_spans() if run else {}
    inside: dict[int | None, list[Span]] = defaultdict(list)
    required: dict[str | None, list[Span]] = defaultdict(list)
    for span in run.spans if run and run.status != "running" else ():
        (required[span.step] if span.role == "required" else inside[span.parent]).append(span)

    def add_nested(row: Row) -> None:
        spans = inside[row.span] if row.span is not None else []
        foreign = [span for span in spans if span.role == "foreign"]
        folded = row
        if foreign and run and run.spans[foreign[0].parent or 0].role != "foreign":
            count = wording.plural(len(foreign), "pass")
            folded = row.add(Row(f"{row.key}/foreign", f"{count} on other modules"))
        for number, span in enumerate(spans):
            holder = folded if span.role == "foreign" else row
            add_nested(holder.add(Row(f"{row.key}/{number}", span.name, span=span.index)))

    def add_steps(parent: Row, steps: Steps) -> None:
        for step in steps:
            verdict, span = verdicts[step.uid], own.get(step.uid)
            ran = iter(required[step.uid])
            for number, name in enumerate(info_of(step, catalogue).required):
                first = next(ran, None)
                if first or verdict.reason is None:
                    need = Row(
                        f"{step.uid}/needs/{number}", name, detail=f"required by {step.label}"
                    )
                    need.span = first.index if first else None
                    add_nested(parent.add(need))
            row = parent.add(Row(step.uid, step.label, step=step, verdict=verdict))
            row.span = span.index if span else None
            if isinstance(step, Sequential):
                words = [w for w in sequential_keywords(step) if w.startswith("opt_level")]
                row.detail = ", ".join(["Sequential", *words])
                add_steps(row, step.steps)
            else:
                entry = catalogue.entry(step.id)
                holds = entry.holds if entry else ()
                row.detail = ", ".join([*format_arguments(step, entry), *holds])
                row.label += " (empty)" * bool(entry and entry.is_slot and not holds)
                add_nested(row)

    root = Row("", "")
    add_steps(root, project.pipeline)
    if built := own.get(BUILD.uid):
        detail = "not part of the pipeline"
        add_nested(root.add(Row(BUILD.uid, BUILD.label, span=built.index, detail=detail)))
    return root
