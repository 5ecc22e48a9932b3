"""What a job is. Nothing here imports torch, so help and finished jobs answer at once."""
