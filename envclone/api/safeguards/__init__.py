"""What the policy's gates do outside envclone: commands, questions, webhooks, codes."""
