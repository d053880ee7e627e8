"""Run a frozen network on a GPU if one works, in the precision and the batches that suit it."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched

import torch

from rarefind import allocation, devices
from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.features.pretrained.views import Pools, View, are_finite, joined
from rarefind.logs import logger
from rarefind.torch_threads import one_thread

_DECODERS_FOR_A_GPU = 4  # One thread decodes far fewer items than a GPU can take.
# torch's own allocator has an error class. cuBLAS, cuDNN and the driver have only these words.
_OUT_OF_MEMORY = re.compile(r"allocat|alloc_failed|out of memory", re.IGNORECASE)


class FrozenNetwork:
    def __init__(
        self,
        title: str,
        module: torch.nn.Module,
        batches: dict[str, int],
        sample: Array,
        *,
        may_use_gpu: bool,
    ) -> None:
        """`batches` has the size for each device, and `sample` is an item to try a device with."""
        self._module, self._batches = module.eval().requires_grad_(False), batches
        self._may_use_gpu = may_use_gpu
        self._gpu_problem = devices.torch_problem() if may_use_gpu else None
        if may_use_gpu and not self._gpu_problem:
            self._gpu_problem = self._move_to("cuda", sample)  # Another job may have filled it.
        if (self._gpu_problem or not may_use_gpu) and (problem := self._move_to("cpu", sample)):
            raise InputError(f"{title} cannot run: {problem}")

    def __call__(self, contents: Sequence[bytes], view: View, threads: int) -> Pools:
        decode: Callable[[bytes], Array] = partial(self._decoded, view=view)
        if self._may_use_gpu and devices.choose(devices.TORCH, self._gpu_problem) == "cuda":
            threads = max(threads, min(allocation.cores(), _DECODERS_FOR_A_GPU))
        with one_thread(), ThreadPoolExecutor(threads) as pool:
            if self.device == "cuda":  # The threads decode ahead while the GPU works.
                items = pool.map(decode, contents)
                found = [*map(self._halving, batched(items, self.batch))]
                torch.cuda.empty_cache()  # Other workers and XGBoost share the GPU.
            else:  # A whole batch per core beats all cores on one batch.
                batches = batched(contents, self.batch)
                found = [*pool.map(lambda some: self._halving([*map(decode, some)]), batches)]
        return joined(found)

    def _decoded(self, content: bytes, view: View) -> Array:
        """An item as the network takes it."""
        raise NotImplementedError

    def _forward(self, items: Sequence[Array]) -> dict[str, torch.Tensor]:
        """Items by features, under each way to pool them."""
        raise NotImplementedError

    def _move_to(self, device: str, sample: Array) -> str | None:
        """What went wrong with the sample there, if anything did."""
        self.device, self._dtype, self.batch = device, _fast_dtype(device), self._batches[device]
        try:
            self._module.to(device)
            self._run([sample])
        except (RuntimeError, AssertionError, ValueError, IndexError) as error:
            return str(error).strip().partition("\n")[0] or type(error).__name__
        return None

    def _halving(self, items: Sequence[Array]) -> Pools:
        if len(items) <= self.batch:
            try:
                return self._run(items)
            except (RuntimeError, MemoryError) as error:
                if len(items) == 1 or not _is_out_of_memory(error):
                    raise
            self.batch = len(items) // 2
            torch.cuda.empty_cache()
        return joined([self._halving(some) for some in batched(items, self.batch)])

    def _run(self, items: Sequence[Array]) -> Pools:
        """Only finite features leave here: they go into a cache that other studies read."""
        dtype = self._dtype
        pools = self._in_precision(items, dtype)
        if dtype is not None and not are_finite(pools):
            logger.warning("The network overflows in %s, and goes on in float32.", dtype)
            self._dtype = None
            pools = self._in_precision(items, None)
        if not are_finite(pools):
            raise RuntimeError("the network gives features that are not finite")
        return pools

    def _in_precision(self, items: Sequence[Array], dtype: torch.dtype | None) -> Pools:
        with torch.no_grad(), torch.autocast(self.device, dtype, enabled=dtype is not None):
            outputs = self._forward(items)
        return {name: part.float().cpu().numpy() for name, part in outputs.items()}


def _fast_dtype(device: str) -> torch.dtype | None:
    """Reduced precision, where the hardware has it. Emulated, it is slower than float32."""
    if device == "cuda":
        return torch.float16 if torch.cuda.get_device_capability() >= (7, 0) else None
    has_it = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if has_it else None


def _is_out_of_memory(error: Exception) -> bool:
    is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return is_typed or _OUT_OF_MEMORY.search(str(error)) is not None
