service: tools
source: services
run:
  command: ["${self.python}", tools.py]
provides:
  api: {protocol: http}
