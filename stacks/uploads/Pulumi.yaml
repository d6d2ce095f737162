name: uploads
description: A bucket that announces each upload on a queue. Nothing in it knows of envclone.
runtime: python
