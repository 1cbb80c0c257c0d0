"""Shows a graph. `pane.GraphPane` is the widget to embed, and the rest are its parts."""
