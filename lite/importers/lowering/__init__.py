"""Channels-first ops, as source formats define them, in core ops. No format is known here."""
