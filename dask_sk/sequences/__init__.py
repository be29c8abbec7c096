"""The gapped k-mer kernels at speed, and what their users do with a model."""
