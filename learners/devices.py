"""Choosing between the GPU and the CPU. Nothing here imports torch until one is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from learners.errors import CommandError
from learners.messages import Message

DeviceChoice = Literal["auto", "cpu", "cuda"]
Result = TypeVar("Result")

# CUDA's libraries allocate outside torch's pool, and torch passes on their failures as text.
_NO_ROOM = (
    "out of memory",
    "ALLOC_FAILED",
    "ALLOCATION_FAILED",
    "CUBLAS_STATUS_NOT_INITIALIZED",
    "insufficient resources",
    "allocation failed",
)


@dataclass(frozen=True)
class Device:
    name: str
    note: Message | None = None
    """Why `auto` fell back to the CPU."""


def choose_device(choice: DeviceChoice) -> Device:
    if choice not in get_args(DeviceChoice):
        raise CommandError(f"There is no device '{choice}'. Choose from auto, cpu, cuda.")
    if choice == "cpu":
        return Device("cpu")
    obstacle = _obstacle()
    return _fall_back(choice, obstacle) if obstacle else Device("cuda")


def run_on(choice: DeviceChoice, work: Callable[[str], Result]) -> tuple[Result, Device]:
    """Do the work on the chosen device. With `auto`, what overfills the GPU goes to the CPU."""
    import torch

    device = choose_device(choice)
    try:
        return work(device.name), device
    except RuntimeError as error:
        if device.name == "cpu" or not is_full(error):
            raise
    # Only outside the handler has the traceback let go of the GPU's tensors.
    torch.cuda.empty_cache()
    device = _fall_back(choice, Message("device.full", "the GPU ran out of memory"))
    return work(device.name), device


def is_full(error: RuntimeError) -> bool:
    """Whether work on the GPU failed for want of memory."""
    import torch

    return isinstance(error, torch.OutOfMemoryError) or any(s in str(error) for s in _NO_ROOM)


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
    except RuntimeError:
        return Message("device.unusable", "torch found a GPU but cannot run on it")
    return None
