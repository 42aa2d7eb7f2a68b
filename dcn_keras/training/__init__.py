"""Model creation, the trainer, and resumable training runs."""
