"""From labelled data and a recipe to a model."""
