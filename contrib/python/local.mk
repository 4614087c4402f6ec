# pip builds the Python package, from pyproject.toml; make only ships its files.
EXTRA_DIST += pyproject.toml setup.py MANIFEST.in docs/python.md \
	contrib/python/native.c \
	contrib/python/autoresume/__init__.py \
	contrib/python/autoresume/_attach.py \
	contrib/python/autoresume/_native.pyi \
	contrib/python/autoresume/_run.py \
	contrib/python/autoresume/_saves.py \
	contrib/python/autoresume/py.typed \
	contrib/python/tests/conftest.py \
	contrib/python/tests/loopback_torchrun.py \
	contrib/python/tests/support.py \
	contrib/python/tests/test_background.py \
	contrib/python/tests/test_examples.py \
	contrib/python/tests/test_packaging.py \
	contrib/python/tests/test_ranks.py \
	contrib/python/tests/test_run.py
