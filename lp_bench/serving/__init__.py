"""Using a finished run: scores, recommendations and exports."""
