service: agent
source: services
run:
  command: ["${self.python}", agent.py]
  env: {HARDENED: "${env.HARDENED}", LLM_MODEL: default, OPENAI_API_KEY: unused}
provides:
  api: {protocol: http, ready: /health}
consumes:
  llm.api: {env: LLM_URL}
  tools.api: {env: TOOLS_URL}
  store.api: {env: STORE_URL}
