"""The baseline for pictures: what a user would write with transformers alone.

python plain_encoder.py ENCODER BATCH FOLDER OUTPUT.npy             # features
python plain_encoder.py ENCODER BATCH PICTURE OUTPUT.npy MEANS.npy  # and the nearest class mean
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from transformers import AutoImageProcessor, AutoModel

if __name__ == "__main__":
    name, batch_size, source, output, *means = sys.argv[1:]
    paths = sorted(Path(source).rglob("*.jpg")) or [Path(source)]
    gpu = torch.cuda.is_available() and len(paths) > 1
    device = "cuda" if gpu else "cpu"
    processor = AutoImageProcessor.from_pretrained(name)
    model = AutoModel.from_pretrained(name).to(device)

    def prepare(batch: list[Path]) -> torch.Tensor:
        pictures = [Image.open(path).convert("RGB") for path in batch]
        return processor(pictures, return_tensors="pt")["pixel_values"]

    batches: DataLoader = DataLoader(
        paths,  # type: ignore[arg-type]
        batch_size=int(batch_size),
        collate_fn=prepare,
        num_workers=torch.get_num_threads() if gpu else 0,
        multiprocessing_context="fork" if gpu else None,
    )
    with torch.inference_mode(), torch.autocast(device, torch.bfloat16, enabled=gpu):
        X = torch.cat([model(pixels.to(device)).pooler_output.float().cpu() for pixels in batches])
    np.save(output, X.numpy())
    if means:
        print((X.numpy() @ np.load(means[0]).T).argmax(axis=1))
