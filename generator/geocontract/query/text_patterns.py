"""Regular expressions for the operators that search text."""

import re


def substring_pattern(text: str) -> str:
    """A regular expression for `matches`, which Python and PostgreSQL read alike in any locale."""

    def any_case(letter: str) -> str:
        forms = {letter, letter.lower(), letter.upper(), letter.title(), letter.upper().lower()}
        forms |= {other for family in _FAMILIES if letter in family for other in family}
        return "[" + "".join(f"\\U{ord(f):08x}" for f in sorted(forms) if len(f) == 1) + "]"

    return re.sub(".", lambda found: any_case(found[0]), text, flags=re.DOTALL)


# Letters with more than two forms: sigma, Turkish i, and sharp s.
_FAMILIES = ("\u03a3\u03c3\u03c2", "Ii\u0130\u0131", "\u00df\u1e9e")
