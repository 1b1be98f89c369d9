"""From rows and a few labels to a model: preparation, training, scoring and model files."""
