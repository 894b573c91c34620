"""What pages call the data sets, features and descriptions that files know by short names."""

DATASETS = {
    "AWA1": "Animals (AwA1)",
    "AWA2": "Animals (AwA2)",
    "CUB": "Birds 2011",
    "CUB2010": "Birds 2010",
    "FLO": "Flowers (sentences)",
    "UCM": "Aerial scenes",
    "SUN": "Scenes (SUN)",
    "APY": "Objects (aPY)",
    "glyphs": "Glyphs",
}
#: Each stands for all the data sets with its classes.
BENCHMARKS = {"AWA1": "animals", "CUB": "birds", "FLO": "flowers", "UCM": "aerial scenes"}
POOLED = "all pooled"
FEATURES = {
    "resnet_logits": "ResNet outputs",
    "resnet50": "ResNet-50",
    "res101": "ResNet-101",
    "dinov2_small": "DINOv2",
    "handcrafted": "histograms",
}
KINDS = {"published": "published", "recorded": "ours, recorded", "live": "ours, live"}


def benchmark_name(dataset: str) -> str:
    return BENCHMARKS.get(dataset, DATASETS.get(dataset, dataset))


def data_name(dataset: str, features: str) -> str:
    """Name a feature set, such as "Birds 2010, DINOv2"."""
    return f"{DATASETS.get(dataset, dataset)}, {FEATURES.get(features, features)}"
