"""Lower a chain to a few operations, fold what is affine, and emit ONNX nodes."""
