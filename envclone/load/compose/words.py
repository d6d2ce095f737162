"""A command as Compose splits it. That is not as a shell or shlex does: it ends at the first unquoted ; & | < or >."""

BLANKS = " \t\r\n"
OPERATORS = ";&|<>"
ESCAPED = {"t": "\t", "n": "\n"}


def split_words(line: str) -> tuple[str, ...]:
    words: list[str] = []
    word, started, quote = "", False, ""
    characters = iter(line)
    for character in characters:
        if character == "\\" and quote != "'":
            if not (escaped := next(characters, "")):
                raise ValueError("it ends in a backslash")
            word += ESCAPED.get(escaped, escaped)
            started = True
        elif quote:
            if character != quote or quote in "`)":
                word += character
            quote = "" if character == quote else quote
        elif character in BLANKS:
            words += [word] if started else []
            word, started = "", False
        elif character in OPERATORS:
            # The 2 of 2>file is no argument.
            started = started and not (character == ">" and word.isdigit())
            break
        elif character in "'\"":
            quote, started = character, True
        elif character == ")" or (character == "(" and not word.endswith("$")):
            raise ValueError("it has a bracket outside quotes")
        else:
            quote = {"`": "`", "(": ")"}.get(character, "")
            word += character
            started = True
    if quote:
        raise ValueError(f"a closing {quote} is missing")
    return (*words, word) if started else tuple(words)
