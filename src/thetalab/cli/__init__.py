"""The command line. Nothing else prints: other modules log, and this shows it."""
