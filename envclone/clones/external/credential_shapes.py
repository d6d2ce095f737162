"""Credentials that show what they are, under any name and in a path."""

import re

SHORTEST = 20
# The one group of each is the part to hide.
SHAPES = {
    "a JSON web token": r"(eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]++)",
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([\w+/=\s\\]++)",
    "a header in a text": r"Bearer (?=[\w.~+/-]{0,200}[0-9])([\w.~+/-]{16,}+=*)",
    "OpenAI, Anthropic": r"(sk-(?=[\w-]{0,200}[0-9])[\w-]{32,}+)",
    "Stripe": r"((?:[sr]k_live|[sr]k_test|whsec)_\w{16,}+)",
    "GitHub, GitLab": r"((?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}+)",
    "Google": r"(AIza[\w-]{35})",
    "Slack": r"(xox[abeprs]-[\w-]{20,}+)",
    "a Slack webhook": r"services/T[A-Z0-9]{8,12}/B[A-Z0-9]{8,12}/(\w{20,}+)",
    "a Discord webhook": r"webhooks/[0-9]{17,20}/([\w-]{60,}+)",
    "a Telegram bot": r"bot([0-9]{6,12}:[\w-]{30,}+)",
}
SHAPED = re.compile(rf"(?<![\w-])(?:{'|'.join(SHAPES.values())})", re.ASCII)
