"""Choosing between the GPU and the CPU. Nothing here imports torch until one is chosen."""

import os
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from learners.errors import CommandError
from learners.messages import Message

DeviceChoice = Literal["auto", "cpu", "cuda"]
Result = TypeVar("Result")

_WANTS_MEMORY = re.compile(
    "out of memory|ALLOC_FAILED|cusolverDnCreate|CUDNN_STATUS_NOT_INITIALIZED|"
    "unable to find an engine"
)
_LITTLE_ROOM = 2**29
"""With fewer bytes than this free on the GPU, any failure there counts as a want of memory."""


@dataclass(frozen=True)
class Device:
    name: str
    note: Message | None = None
    """Why `auto` fell back to the CPU."""


def choose_device(choice: DeviceChoice) -> Device:
    if choice not in get_args(DeviceChoice):
        raise CommandError(f"There is no device '{choice}'. Choose from auto, cpu, cuda.")
    # torch reads this once. Without it, the kernel's paging in of each large table takes a fifth
    # of the time of training on the CPU.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if choice == "cpu":
        return Device("cpu")
    obstacle = _obstacle()
    return _fall_back(choice, obstacle) if obstacle else Device("cuda")


def run_on(choice: DeviceChoice, work: Callable[[str], Result]) -> tuple[Result, Device]:
    """Do the work on the chosen device. With `auto`, what overfills the GPU goes to the CPU.

    The GPU's memory is given back afterwards, so the work must keep no tensor there.
    """
    device = choose_device(choice)
    if device.name == "cuda":
        with _using_gpu():
            try:
                return work("cuda"), device
            except BaseException as error:
                full = isinstance(error, RuntimeError) and _is_full(error)
                # The failed work's variables would hold on to its tensors.
                traceback.clear_frames(error.__traceback__)
                if not full:
                    raise
        device = _fall_back(choice, _no_room())
    return work("cpu"), device


@contextmanager
def _using_gpu() -> Iterator[None]:
    import torch

    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    # Otherwise cuDNN may add in any order, and a seed would not repeat a run.
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before
        if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
            # torch has no public way to free these, and they pin the blocks that they lie in.
            torch._C._cuda_clearCublasWorkspaces()
            torch.cuda.empty_cache()


def _is_full(error: RuntimeError) -> bool:
    """Whether work on the GPU failed for want of memory. Ask while it still has its tensors.

    CUDA's libraries allocate outside torch's pool, and each fails in words of its own, which
    often do not mention memory. For other words, the driver is asked how much is left.
    """
    import torch

    if isinstance(error, torch.OutOfMemoryError) or _WANTS_MEMORY.search(str(error)):
        return True
    try:
        free, _ = torch.cuda.mem_get_info()
    except RuntimeError:
        return False
    return free < _LITTLE_ROOM


def _no_room() -> Message:
    return Message("device.full", "the GPU ran out of memory")


def _fall_back(choice: DeviceChoice, obstacle: Message) -> Device:
    if choice == "cuda":
        raise CommandError(f"Cannot train on cuda: {obstacle}. Use --device cpu or auto.")
    return Device(
        "cpu", Message("device.using_cpu", "Using the CPU: {obstacle}.", obstacle=obstacle)
    )


def _obstacle() -> Message | None:
    import torch

    if not torch.cuda.is_available():
        if torch.version.cuda is None:
            return Message("device.no_support", "this build of torch has no GPU support")
        return Message("device.none", "no CUDA GPU was found")
    try:
        # A GPU that is too old for this torch, or is full, is still listed as available.
        (torch.ones(1, device="cuda") + 1).item()
    except RuntimeError as error:
        if _is_full(error):
            return _no_room()
        return Message("device.unusable", "torch found a GPU but cannot run on it")
    return None
