// A second implementation of HTTP/2 (nghttp2). `serve PORT` is a callee; `call URL` prints what each scenario saw.
const http2 = require("http2");
const { once } = require("events");
const { createHash } = require("crypto");

const paddingStrategy = http2.constants.PADDING_STRATEGY_MAX;
const LIMITS = { paddingStrategy, maxSendHeaderBlockLength: 1 << 20, maxSessionMemory: 1000 };
const BODY = Buffer.from(Array.from({ length: 300_000 }, (_, at) => at % 251));
const digest = (data) => createHash("sha1").update(data).digest("hex");

const ROUTES = {
  echo(stream, headers) {
    stream.additionalHeaders({ ":status": 103 });
    const own = Object.entries(headers).filter(([name]) => name.startsWith("x-"));
    const secrets = String(headers[http2.sensitiveHeaders]);
    stream.respond({ ...Object.fromEntries(own), secrets }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ end: "yes" }));
    stream.pipe(stream);
  },
  early: (stream) => stream.respond({ ":status": 413 }, { endStream: true }),
  reset: (stream) => stream.close(http2.constants.NGHTTP2_ENHANCE_YOUR_CALM),
  shrink(stream, headers) {
    stream.session.settings({ initialWindowSize: 5000, headerTableSize: 0 });
    ROUTES.echo(stream, headers);
  },
  leave(stream, headers) {
    ROUTES.echo(stream, headers);
    stream.session.close();
  },
};

function serve(port) {
  const server = http2.createServer({ ...LIMITS, settings: { maxConcurrentStreams: 3, enableConnectProtocol: true } });
  server.on("stream", (stream, headers) => ROUTES[headers[":path"].slice(1)](stream.on("error", () => {}), headers));
  server.listen(port, "127.0.0.1");
}

function ask(session, route, headers = {}, body = BODY) {
  const stream = session.request({ ":method": "POST", ":path": `/${route}`, ...headers });
  const seen = [];
  const parts = [];
  for (const event of ["headers", "response", "trailers"]) {
    stream.on(event, ({ date, ...rest }) => seen.push([event, digest(JSON.stringify(rest))]));
  }
  stream.on("data", (part) => parts.push(part)).on("error", () => {}).end(body);
  return new Promise((done) => stream.on("close", () => done([...seen, digest(Buffer.concat(parts)), stream.rstCode])));
}

const SCENARIOS = {
  "padded frames": (session) => ask(session, "echo"),
  "large, empty and secret headers": async (session) => {
    const headers = { "x-large": "~".repeat(40_000), "x-empty": "", "x-key": "k", [http2.sensitiveHeaders]: ["x-key"] };
    return [await ask(session, "echo", headers, ""), await ask(session, "echo", headers, "")];
  },
  "more calls than the callee takes at once": (session) =>
    Promise.all(Array.from({ length: 20 }, (_, n) => ask(session, "echo", { "x-n": n }, BODY.subarray(0, n * 5000)))),
  "windows and tables that shrink in mid-call": async (session) => {
    const reply = ask(session, "shrink", { "x-a": "1" });
    session.settings({ initialWindowSize: 5000, headerTableSize: 0 });
    return [await reply, await ask(session, "echo", { "x-a": "1" })];
  },
  "a reply before the upload ends": async (session) => [await ask(session, "early"), await ask(session, "echo")],
  "a reset": async (session) => [await ask(session, "reset"), await ask(session, "echo")],
  "a callee that leaves": (session) => ask(session, "leave"),
  "a caller that leaves": (session) => {
    const reply = ask(session, "echo");
    session.ping(() => session.close());
    return reply;
  },
  "extended CONNECT": (session) => ask(session, "echo", { ":method": "CONNECT", ":protocol": "websocket" }),
};

async function call(url) {
  const results = {};
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    const session = http2.connect(url, LIMITS);
    await once(session, "remoteSettings");
    results[name] = await scenario(session);
    session.close();
  }
  console.log(JSON.stringify(results));
}

({ serve, call })[process.argv[2]](process.argv[3]);
