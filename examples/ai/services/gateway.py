"""Screens a sample: measure it, classify it, have the measurement reviewed, and decide whether to refer it."""

import contextlib
from collections import deque
from statistics import fmean

from guards import DriftMonitor, Hysteresis, disagree, vote
from web import call, is_hardened, serve

HARDENED = is_hardened()


class Gateway:
    def __init__(self):
        self.confidences = deque([1.0] * 8, maxlen=8)
        self.hysteresis = Hysteresis()

    @contextlib.asynccontextmanager
    async def monitoring(self):
        self.monitor = DriftMonitor((await call("model", "/description", {}, timeout=60))["profile"])
        yield

    async def screen(self, request):
        reading = await call("sensor", "/readings", request)
        features, alarm = self.combine(reading["channels"])

        prediction = await call("model", "/predictions", features)
        confidences = [reading["confidence"], prediction["confidence"]]
        mode = self.choose_mode(prediction["confidence"])
        if mode == "fallback":
            prediction = await call("fallback", "/predictions", features)
            confidences.append(prediction["confidence"])

        review = await call("reviewer", "/reviews", {**request, "radius": features["radius"], "source": "sensor"})
        settled = prediction
        if review["decision"] == "corrected":
            settled = await call("fallback", "/predictions", {"radius": review["radius"]})

        return {
            "label": prediction["label"],
            # A chain is no surer than its weakest link. The fragile gateway repeats the last one.
            "confidence": min(confidences) if HARDENED else confidences[-1],
            "mode": mode,
            "alarm": alarm,
            "decision": "refer" if settled["label"] == "malignant" else "none",
        }

    def combine(self, channels):
        if not HARDENED:
            return {name: fmean(channel[name] for channel in channels) for name in channels[0]}, False
        features = vote(channels)
        drifted = self.monitor.has_drifted(features)
        return features, "channels disagree" if disagree(channels, features) else "drift" if drifted else False

    def choose_mode(self, confidence):
        self.confidences.append(confidence)
        recent = fmean(self.confidences)
        if HARDENED:
            return self.hysteresis.choose(recent)
        return "model" if recent >= Hysteresis.LEAVE else "fallback"


gateway = Gateway()
serve({"POST /screenings": gateway.screen}, gateway.monitoring)
