"""Which kernels Lathe and its peers run on, and what in the environment holds one of them back."""

import json
import os
import subprocess
from pathlib import Path

PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

# What each variable slows down, if it names less than the processor can do.
HANDICAPS = {
    **dict.fromkeys(PINS, "OpenBLAS, under NumPy and SciPy and under Lathe"),
    **dict.fromkeys(("NPY_DISABLE_CPU_FEATURES", "OPENBLAS_NUM_THREADS"), "NumPy"),
    **dict.fromkeys(("ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"), "PyTorch"),
    **dict.fromkeys(("MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR", "OMP_THREAD_LIMIT"), "PyTorch"),
    "LATHE_KERNELS": "Lathe",
}


def has_avx512() -> bool:
    processor = Path("/proc/cpuinfo")
    return processor.exists() and "avx512vl" in processor.read_text()


def kernels_in_use(build: Path) -> list[str]:
    import numpy as np
    import torch
    from threadpoolctl import threadpool_info

    doctor = subprocess.run([build / "lathe", "doctor", "--json"], capture_output=True)
    said = {check["name"]: check["text"] for check in json.loads(doctor.stdout)["checks"]}
    libraries = ", ".join(
        f"{each['internal_api']} {each['version']}, kernel {each.get('architecture', 'unknown')}"
        for each in threadpool_info()
        if each["user_api"] == "blas" and "numpy" in each["filepath"]
    )
    blas = "MKL" if "BLAS_INFO=mkl" in torch.__config__.show() else "a BLAS other than MKL"
    return [
        f"Lathe: own kernels {said['kernels']}; {said['blas'].split(':')[0]}",
        f"NumPy {np.__version__}: {libraries or 'the BLAS of the system'}",
        f"PyTorch {torch.__version__}: {torch.backends.cpu.get_cpu_capability()}, {blas}",
    ]


def handicaps() -> list[str]:
    return [
        f"WARNING: {name}={os.environ[name]} may slow {whom}; unset it for fair ratios"
        for name, whom in HANDICAPS.items()
        if os.environ.get(name)
    ]
