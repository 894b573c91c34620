"""Methods that also look at the unlabelled images that they are asked to score."""

from zsl.methods.transductive.continuation import fit_transductive, soft_alignment, soft_labels

__all__ = ["fit_transductive", "soft_alignment", "soft_labels"]
