"""An instrument that measures a sample on three channels, and says how sure it is of the reading."""

from random import Random

from samples import SAMPLES
from web import serve


async def read(request):
    sample = request["sample"]
    rng = Random(sample)
    channels = [{name: value * rng.uniform(0.997, 1.003) for name, value in SAMPLES[sample].items()} for _ in range(3)]
    return {"channels": channels, "confidence": 0.99}


serve({"POST /readings": read})
