"""Pictures of the data, of a trained model and of a sweep."""
