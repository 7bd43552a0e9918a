"""The helpers that Zeus's measuring programs import."""
