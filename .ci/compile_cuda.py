"""Compiles with NVRTC every kernel that ARRHAI_DUMP_KERNELS left in a folder. Needs no GPU.

CUDA and OpenCL share their source, so the kernels of tests that ran on OpenCL are CUDA's too.
"""

import ctypes
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import nvidia.cu13

PRELUDE = (Path(__file__).parent.parent / "kernels" / "cuda.h").read_bytes()
OPTIONS = (b"--gpu-architecture=sm_90", b"--fmad=false", b"--minimal")


@cache
def nvrtc() -> ctypes.CDLL:
    folder = Path(nvidia.cu13.__path__[0]) / "lib"
    ctypes.CDLL(str(next(folder.glob("libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(folder / "libnvrtc.so.13"))


def failure(path: Path) -> str:
    """The compiler's log if the kernel does not compile, else nothing."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    source, options = PRELUDE + path.read_bytes(), (ctypes.c_char_p * len(OPTIONS))(*OPTIONS)
    nvrtc().nvrtcCreateProgram(ctypes.byref(program), source, bytes(path), 0, None, None)
    status = nvrtc().nvrtcCompileProgram(program, len(OPTIONS), options)
    nvrtc().nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc().nvrtcGetProgramLog(program, log)
    nvrtc().nvrtcDestroyProgram(ctypes.byref(program))
    return f"{path}: status {status}\n{log.value.decode()}" if status else ""


def main() -> int:
    kernels = sorted(Path(sys.argv[1]).glob("*.c"))
    with ProcessPoolExecutor() as pool:
        failures = [text for text in pool.map(failure, kernels, chunksize=8) if text]
    print(*failures, f"NVRTC compiled {len(kernels) - len(failures)} of {len(kernels)}", sep="\n")
    return 0 if kernels and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
