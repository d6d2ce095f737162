service: boxed
run:
  image: envclone-test/busybox
  command: [sleep, "600"]
  env: {DATA: "${self.data}"}
