"""Shapes and their alignment."""
