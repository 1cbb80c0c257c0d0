"""Functions as graphs: what a pass changed in one, where an op went, and how to draw it.

All of it starts from printed text, through `analysis.dialects`, so it needs no compiler. The
window may import any module here. It calls `draw`, `trace` and `export` through an AnalysisProcess.
"""
