"""From rows and a few labels to a model: data sets, fitting, evaluation and the choice of labels."""
