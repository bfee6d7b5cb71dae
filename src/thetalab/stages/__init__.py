"""The pipeline: each stage is a function from a config and input files to output files."""
