"""`peer_run.py MODEL FEED` runs onnxruntime twice, and marks the second run for counter.c.

It runs on the emulated Python, which has nothing of Lite's.
"""

import os
import sys

import numpy as np

if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
    feed = dict(np.load(sys.argv[2]))
    session.run(None, feed)
    os.getppid()
    session.run(None, feed)
    os.getppid()
