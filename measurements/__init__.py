"""Measures the quality figures that the docs report."""
