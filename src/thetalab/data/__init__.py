"""Data sets: reading them, splitting them, and turning raw features into network inputs."""
