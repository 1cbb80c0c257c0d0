"""A diff on screen. `view.DiffView` is the widget to embed, and the rest are its parts."""
