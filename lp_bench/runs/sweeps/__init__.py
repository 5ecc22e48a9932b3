"""Many jobs: resuming them, and sharing devices among them."""
