"""Third parties: the gateway that stands for each behind the hub, its recordings, and interception."""
