"""Checkpoints and resumes Keras 3 on PyTorch or JAX, with one callback.

model.fit(x, y, callbacks=[autoresume.keras.AutoResume()])
"""

from ._callback import AutoResume

__all__ = ["AutoResume"]
