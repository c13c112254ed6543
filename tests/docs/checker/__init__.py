"""Runs the code blocks of Markdown pages as they are written: see docs/testing.md."""
