"""An example plug-in for Lite. Each module registers what it adds when it is imported."""
