# Tests and measures this folder's gen. Nothing is compiled or installed.
PYTHON ?= python3
