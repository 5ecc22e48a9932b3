"""What a job writes and shows."""
