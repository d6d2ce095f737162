# An edge profile, written by `envclone drift`. Each edge has only its own time and errors, not those beneath it.
edges:
  front -> orders:  # 400 calls
    latency: {min: 17.1ms, p25: 53.3ms, p50: 71.2ms, p75: 95.4ms, p90: 122ms, p95: 146ms, p99: 170ms, max: 205ms}
  orders -> stock:  # 400 calls
    latency: {min: 32.5ms, p25: 90.3ms, p50: 119ms, p75: 159ms, p90: 217ms, p95: 249ms, p99: 312ms, max: 458ms}
    errors: 10.8%
  workload -> front:  # 400 calls
    latency: {min: 1.69ms, p25: 2.68ms, p50: 4.15ms, p75: 7.84ms, p90: 14.5ms, p95: 22.3ms, p99: 35.3ms, max: 47.3ms}
