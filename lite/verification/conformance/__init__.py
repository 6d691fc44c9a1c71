"""Holds any target against `reference`."""
