"""Labelled recordings: folders, manifests and folds."""
