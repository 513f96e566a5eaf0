"""Runs a pretrained network. Only transformers' own code runs, and only plain tensors are read."""

from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError, import_extra
from scatcli.modalities.images.network_files import PURPOSE, NetworkFiles

torch: Any = import_extra("torch", "networks", PURPOSE)
transformers: Any = import_extra("transformers", "networks", PURPOSE)

_BATCH_PIXELS = 8 * 224 * 224  # larger batches leave the processor's cache, and are no quicker
_GPU_BATCH_PIXELS = 128 * 224 * 224
# These can name code or other files to load.
_IGNORED_KEYS = ("auto_map", "attn_implementation", "quantization_config", "transformers_weights")


class FrozenNetwork:
    def __init__(self, files: NetworkFiles, device: str) -> None:
        from scatcli.transforms.torch_device import to_device

        self._files, self._device = files, device
        self._mean, self._deviation = (
            to_device(np.array(files.pixel_statistics[key], np.float32).reshape(-1, 1, 1), device)
            for key in ("image_mean", "image_std")
        )
        self._layout = torch.channels_last if files.is_convolutional else torch.contiguous_format
        self._model = _load(files).eval().to(device, memory_format=self._layout)

    def features(self, pictures: Array) -> Array:
        """(n, width) from (n, 1 or 3, H, W) pictures in which white is 1."""
        from scatcli.transforms.torch_device import full_precision, to_device

        budget = _BATCH_PIXELS if self._device == "cpu" else _GPU_BATCH_PIXELS
        step = max(budget // pictures[0, 0].size, 1)
        with torch.inference_mode(), full_precision(), torch.backends.cudnn.flags(True, allow_tf32=False):
            parts = [
                self._pooled(to_device(pictures[start : start + step], self._device)).cpu().numpy()
                for start in range(0, len(pictures), step)
            ]
        return np.concatenate(parts)

    def _pooled(self, pictures: Any) -> Any:
        pixels = (pictures.expand(-1, 3, -1, -1) - self._mean) / self._deviation
        if self._files.is_convolutional:
            return self._model(pixels.contiguous(memory_format=self._layout)).pooler_output.flatten(1)
        # DINOv2 adapts its position codes to any size unasked.
        options = {} if self._files.config["model_type"] == "dinov2" else {"interpolate_pos_encoding": True}
        tokens = self._model(pixels, **options).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)


def _load(files: NetworkFiles) -> Any:
    from safetensors.torch import load_file

    transformers.logging.set_verbosity_error()  # it would list the classifier's weights, which are not needed
    transformers.logging.disable_progress_bar()
    settings = {k: v for k, v in files.config.items() if not k.startswith("_") and k not in _IGNORED_KEYS}
    try:
        config = transformers.AutoConfig.for_model(**settings)
        # Copies, since the files are mapped into memory and may yet be overwritten.
        tensors = {name: value.clone() for path in files.weights for name, value in load_file(path).items()}
        model, report = transformers.MODEL_MAPPING[type(config)].from_pretrained(
            None, config=config, state_dict=tensors, dtype=torch.float32, output_loading_info=True
        )
    except Exception as error:  # damage shows as errors of many types
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load the network in {files.folder} ({reason}): get its files again"
        ) from error
    # What is missing would be drawn at random. A transformer's pooler is not used.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise InputError(
            f"the network in {files.folder} lacks {len(missing)} of its weights, such as {missing[0]}: "
            "get its files again"
        )
    return model
