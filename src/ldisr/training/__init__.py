"""Fitting the parts of a model to users' own data."""
