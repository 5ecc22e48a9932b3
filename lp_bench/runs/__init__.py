"""From settings to results: composing a job, fitting, testing and recording it."""
