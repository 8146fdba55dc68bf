"""Neural detectors in ONNX files."""
