"""From result folders to tables, plots and one HTML page. Start at `making`.

`reading` finds the results, `candidates` pools their seeds, `selection` chooses each model's setting,
`significance` compares the models, `tables` holds the outcome, and `formats` shows it. `run_page`
is the page about a single run. Every job imports it, so this file imports nothing.
"""
