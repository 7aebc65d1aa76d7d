"""Measures models and studies on labelled data."""
