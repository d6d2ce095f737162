# The shop again, with each service brought up by a Pulumi stack. Its code, schemas and experiment are links to the
# shop's own. Try `envclone graph`, then `envclone trial`.
name: pulumi-shop
