"""Is this the claimed speaker? Normalisation, calibration, thresholds and metrics."""
