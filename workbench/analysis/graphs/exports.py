"""A whole graph as GraphML or DOT, with nothing folded or left out."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.analysis.graphs.changes import GraphDiff, Ref
from workbench.analysis.graphs.drawing import caption
from workbench.storage import files

if TYPE_CHECKING:
    import networkx as nx

_UNWRITABLE = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")
_COLOURS = {"added": "green4", "removed": "red3", "changed": "orange3", "fused": "purple"}


def export(graph_diff: GraphDiff, as_dot: bool, path: str) -> None:
    import networkx as nx

    from workbench.analysis.graphs.network import network_of

    network = network_of(graph_diff)
    nx.set_node_attributes(network, {ref: _attributes(graph_diff, ref) for ref in network})
    named = nx.relabel_nodes(network, {r: f"n{r}" if r >= 0 else f"old{~r}" for r in network})
    if as_dot:
        files.write_text(Path(path), _dot(named))
    else:
        with files.replacing(Path(path)) as draft, draft.open("wb") as file:
            nx.write_graphml(named, file, named_key_ids=True)


def _attributes(graph_diff: GraphDiff, ref: Ref) -> dict[str, str | int]:
    node, change = graph_diff.node(ref), graph_diff.changes.get(ref)
    texts = {
        "label": caption(node),
        "kind": node.kind,
        "op": node.op,
        "name": node.name,
        "type": node.type,
        "attributes": node.attributes,
        "callee": node.callee,
        "change": change.mark if change else "",
    }
    said = {key: _UNWRITABLE.sub("\ufffd", text) for key, text in texts.items() if text}
    return {**said, "line": node.line}


def _dot(network: "nx.DiGraph[str]") -> str:
    lines = ["digraph {", "  node [shape=box, style=rounded];"]
    for name, said in network.nodes(data=True):
        drawn = {"label": "\n".join(said[k] for k in ("label", "type", "change") if k in said)}
        if "change" in said:
            drawn["color"] = _COLOURS[said["change"]]
        lines.append(f"  {name} {_listed(said | drawn)};")
    for source, target, said in network.edges(data=True):
        style = {"style": "dashed"} if said["removed"] else {}
        lines.append(f"  {source} -> {target} {_listed({'relation': said['relation']} | style)};")
    return "\n".join([*lines, "}", ""])


def _listed(attributes: dict[str, object]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    pairs = (f'{key}="{str(value).translate(escapes)}"' for key, value in attributes.items())
    return f"[{', '.join(pairs)}]"
