"""Where the boxes, lines and points of a report stand. Text is left for the browser to wrap."""
