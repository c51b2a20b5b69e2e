"""The tests that fsspec ships for every file system, as far as they only read from it."""

import os

import pytest
from conftest import program
from fsspec.implementations.local import LocalFileSystem
from fsspec.tests import abstract
from simeck_mpi.filesystem import SimeckFileSystem


class Staged:
    """fsspec's tests make their files through the file system that they then read.

    So this makes them in a folder, and all else goes to a new container of that folder.
    """

    def __init__(self, top, is_chained):
        self._top = top
        self._is_chained = is_chained
        self._local = LocalFileSystem(auto_mkdir=True)
        self._files = None
        os.mkdir("staged")

    def __getattr__(self, name):
        if name not in ("mkdir", "makedirs", "touch", "pipe", "rm"):
            return getattr(self._current(), name)
        self._files = None

        def stage(path, *arguments, **more):
            local = os.path.join("staged", os.path.relpath(path, self._top or "."))
            return getattr(self._local, name)(local, *arguments, **more)

        return stage

    def _current(self):
        if self._files is None:
            program("encrypt", "staged", "-k", "my.key", "--force", "--no-sync")
            self._files = SimeckFileSystem("staged.h5" * self._is_chained, key="my.key")
        return self._files


class TestGet(abstract.AbstractGetTests, abstract.AbstractFixtures):
    @pytest.fixture(params=["directory", "chained"])
    def fs_path(self, request, own_folder):
        return os.path.abspath("staged.h5") if request.param == "directory" else ""

    @pytest.fixture
    def fs(self, fs_path):
        return Staged(fs_path, is_chained=not fs_path)

    @pytest.fixture
    def local_path(self, tmp_path_factory):
        return str(tmp_path_factory.mktemp("local"))
