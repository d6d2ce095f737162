# The shop: five small services to try envclone on. Start with `envclone graph`, then `envclone trial`.
name: shop
