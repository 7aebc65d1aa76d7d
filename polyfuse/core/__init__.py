"""The contracts that plugins implement, and the logic that knows neither audio nor SQL."""

import lazy_loader

# The stub lists the public names; each is imported on first use, so that start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
