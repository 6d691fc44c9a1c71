"""The `lite` command. Each subcommand is a module here, listed in `main.COMMANDS`."""
