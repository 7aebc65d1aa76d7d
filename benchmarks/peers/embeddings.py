"""An embedding of every recording in a folder, with sherpa-onnx on every core."""

import os
import sys
from pathlib import Path

import sherpa_onnx
import soundfile

encoder, folder = sys.argv[1:]
config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=encoder, num_threads=os.cpu_count())
extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
for path in sorted(Path(folder).rglob("*.flac")):
    samples, rate = soundfile.read(path, dtype="float32")
    stream = extractor.create_stream()
    stream.accept_waveform(rate, samples)
    stream.input_finished()
    print(path.name, len(extractor.compute(stream)))
