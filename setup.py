"""Builds the C core and the Cython modules. JTREE_SANITIZE=1 adds bounds checks and the sanitizers."""

import os
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_clib import build_clib

CHECKED = os.environ.get("JTREE_SANITIZE") == "1"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1", "-O1", "-fno-wrapv", "-UNDEBUG"]
# These instrument every pointer, and would take the kernels many minutes to compile.
SANITIZERS += ["-fno-sanitize=pointer-overflow,null,alignment,object-size", "-fno-sanitize-address-use-after-scope"]
FLAGS = ["-pthread", "-fvisibility=hidden", "-fno-math-errno", *(SANITIZERS if CHECKED else ["-g0"])]
SOURCES, HEADERS = (sorted(glob(f"csrc/**/*.{suffix}", recursive=True)) for suffix in "ch")
CORE = {
    "sources": SOURCES,
    "include_dirs": ["csrc"],
    # Python's own flags keep the frame pointer, which costs the kernels a register.
    "cflags": ["-O3", "-Wno-psabi", *([] if CHECKED else ["-fomit-frame-pointer"]), *FLAGS],
    "obj_deps": {"": HEADERS},
}


class BuildFreshLibrary(build_clib):
    """Deletes the archive first: `ar` keeps the objects of deleted sources, whose symbols would shadow current ones."""

    def run(self) -> None:
        for archive in Path(self.build_clib).glob("*.a"):
            archive.unlink()
        super().run()

    def build_libraries(self, libraries: list) -> None:
        """Compile the sources concurrently, which `build_clib` has no option for."""
        compile_sources = self.compiler.compile

        def compile_concurrently(sources: list[str], **options: object) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda source: compile_sources([source], **options)[0], sources))

        self.compiler.compile = compile_concurrently
        super().build_libraries(libraries)


def make_extension(source: str) -> Extension:
    return Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        depends=SOURCES + HEADERS if source.startswith("jtree/native/") else [],
        include_dirs=["csrc", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        libraries=["m"],
        extra_compile_args=["-O2", *FLAGS],
        extra_link_args=FLAGS,
    )


setup(
    cmdclass={"build_clib": BuildFreshLibrary},
    libraries=[("jtree_core", CORE)],
    ext_modules=cythonize(
        [make_extension(source) for source in sorted(glob("jtree/**/*.pyx", recursive=True))],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "freethreading_compatible": True,
        },
    ),
    options={
        "build": {"build_base": "build/checked" if CHECKED else "build"},
        "build_ext": {"parallel": os.cpu_count()},
    },
)
