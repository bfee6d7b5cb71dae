"""What only DVC's pipeline needs: its dvc.yaml, the tune stage, and upgrading a project."""
