"""Gives an unedited script our callback, for the length of each training call in a job.

`_autoresume_hook` calls a framework's module here in place of its `fit()` or `train()`.
"""
