"""The hardened gateway's defences. They see only what the gateway sees."""

import math
import time
from collections import deque
from statistics import fmean, median


def vote(channels):
    """The median of three channels is right while any two are."""
    return {name: median(channel[name] for channel in channels) for name in channels[0]}


def disagree(channels, voted):
    return any(not math.isclose(channel[name], voted[name], rel_tol=0.05) for channel in channels for name in voted)


class Hysteresis:
    """Leaves the model at one threshold, and returns only after some time above a higher one."""

    LEAVE, RETURN, SECONDS = 0.7, 0.8, 5

    def __init__(self):
        self.mode = "model"
        self.last_doubt = -math.inf

    def choose(self, confidence):
        if confidence < self.RETURN:
            self.last_doubt = time.monotonic()
        if confidence < self.LEAVE:
            self.mode = "fallback"
        elif time.monotonic() - self.last_doubt > self.SECONDS:
            self.mode = "model"
        return self.mode


class DriftMonitor:
    """A control chart on the inputs: is a feature's recent mean four standard errors from that of the training data?"""

    WINDOW, LIMIT = 50, 4

    def __init__(self, profile):
        self.profile = profile
        self.recent = deque(maxlen=self.WINDOW)

    def has_drifted(self, features):
        self.recent.append(features)
        return any(abs(self.standard_errors(name)) > self.LIMIT for name in self.profile)

    def standard_errors(self, name):
        trained = self.profile[name]
        shift = fmean(features[name] for features in self.recent) - trained["mean"]
        return shift / trained["deviation"] * math.sqrt(len(self.recent))
