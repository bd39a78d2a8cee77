"""A fitted chain as one proven ONNX file."""
