# A third party that publishes exchange rates. The file answers in its place, so nothing leaves the machine.
service: bank
external: {url: "https://bank.test", replay: recordings/bank.har}
