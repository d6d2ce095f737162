"""The rule that stands in for the model."""

from web import serve


async def predict(features):
    return {"label": "malignant" if features["radius"] > 15 else "benign", "confidence": 0.85}


serve({"POST /predictions": predict})
