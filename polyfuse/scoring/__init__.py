"""The one path from features to opinions to a decision."""
