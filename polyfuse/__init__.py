"""Combine classifiers built on different features of the same sample."""

import lazy_loader

# The stub lists the public names; each is imported on first use, so that start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
