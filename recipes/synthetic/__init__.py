"""Synthetic business and technical documents with questions about their fields."""
