name: catalogue
runtime: docker    # --runtime process runs all but the loss of DNS, with your own nginx and Redis
