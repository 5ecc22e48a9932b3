"""The forms in which a report is shown: terminal, Markdown, LaTeX, CSV and HTML."""
