"""The npm package: its build, and a server and a browser to try it with."""
