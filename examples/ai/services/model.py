"""A logistic regression on scikit-learn's breast cancer data, and the laboratory's copy of the notes."""

from replica import Replica
from samples import FEATURES
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from web import serve

DATA = load_breast_cancer()
COLUMNS = [list(DATA.feature_names).index(f"mean {name}") for name in FEATURES]
ROWS, MALIGNANT = DATA.data[::2, COLUMNS], DATA.target[::2] == 0
SCALER = StandardScaler().fit(ROWS)
PROFILE = {name: {"mean": SCALER.mean_[i], "deviation": SCALER.scale_[i]} for i, name in enumerate(FEATURES)}


class Model:
    def __init__(self):
        self.replica = Replica("model", peer="edge")
        self.train(1)

    def train(self, release):
        """Each release takes a missed malignancy four times as seriously as the one before."""
        self.classifier = LogisticRegression(class_weight={True: 4 ** (release - 1), False: 1})
        self.classifier.fit(SCALER.transform(ROWS), MALIGNANT)
        slopes = self.classifier.coef_[0] / SCALER.scale_
        intercept = self.classifier.intercept_[0] - slopes @ SCALER.mean_
        slopes = dict(zip(FEATURES, slopes, strict=True))
        self.replica.weights = {"release": release, "slopes": slopes, "intercept": intercept}

    async def release(self, request):
        if request["release"] > self.replica.weights["release"]:
            self.train(request["release"])
            await self.replica.push({"weights": self.replica.weights})
        return {"release": self.replica.weights["release"]}

    async def predict(self, features):
        row = ([features[name] for name in FEATURES] - SCALER.mean_) / SCALER.scale_
        benign, malignant = self.classifier.predict_proba([row])[0]
        return {"label": "malignant" if malignant > benign else "benign", "confidence": max(benign, malignant)}

    async def describe(self, _):
        return {"weights": self.replica.weights, "profile": PROFILE}


model = Model()
serve(
    {
        "POST /predictions": model.predict,
        "POST /releases": model.release,
        "POST /description": model.describe,
        **model.replica.routes(),
    }
)
