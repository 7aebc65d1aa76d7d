"""From samples to features: one interface, with audio, other files and table rows behind it."""
