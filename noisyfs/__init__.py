"""Few-shot, noisy benchmarks for intent classification and slot labelling."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, so this import is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
