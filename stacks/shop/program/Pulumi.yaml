name: shop
description: One service of the shop, with its queue or bucket.
runtime: python
