"""The `deepmimic` command: one module per subcommand."""
