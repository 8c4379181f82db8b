"""Lets pip build the native module with CMake. pyproject.toml describes the package."""

import importlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        build = SOURCE / "build-pip"
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_UNITY_BUILD=ON", "-DNODROP_TESTS=OFF", "-DNODROP_MPI=OFF",
                   "-DNODROP_PYTHON=REQUIRED", f"-DPython_EXECUTABLE={sys.executable}",
                   *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
        if importlib.util.find_spec("pybind11"):  # or else CMake finds the system's
            options.append(f"-Dpybind11_DIR={importlib.import_module('pybind11').get_cmake_dir()}")
        if shutil.which("ninja"):
            options.append("-GNinja")
        (build / "CMakeCache.txt").unlink(missing_ok=True)  # it may name an earlier Python
        subprocess.run(["cmake", "-S", SOURCE, "-B", build, *options], check=True)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
        subprocess.run(["cmake", "--build", build, "--target", "nodrop_python", "--parallel", jobs], check=True)
        module = Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(build / "python/nodrop" / module.name, module)


setup(ext_modules=[Extension("nodrop._native", sources=[])], cmdclass={"build_ext": BuildWithCMake},
      options={"build": {"build_base": "build-pip/setuptools"}})
