"""Channels-first ops, as source formats define them, spelled in core ops. No format is known here."""
