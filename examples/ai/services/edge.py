"""The clinic's cache of the model. It predicts, and takes notes, with or without a link to the laboratory."""

import asyncio
import contextlib

from replica import HARDENED, Replica
from web import call, serve

replica = Replica("edge", peer="model")


async def predict(request):
    features = (await call("sensor", "/readings", request))["channels"][0]
    weights = replica.weights
    score = weights["intercept"] + sum(slope * features[name] for name, slope in weights["slopes"].items())
    return {"label": "malignant" if score > 0 else "benign"}


async def keep_repairing():
    while HARDENED:
        await asyncio.sleep(0.2)
        await replica.repair()


@contextlib.asynccontextmanager
async def replicating():
    await replica.merge(await call("model", "/description", {}, timeout=60))
    repairs = asyncio.create_task(keep_repairing())
    yield
    repairs.cancel()


serve({"POST /predictions": predict, **replica.routes()}, replicating)
