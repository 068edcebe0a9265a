"""Text as features: `tokenise` cuts texts once, and `Words` learns a vocabulary from some rows."""

from mato.features.text.grams import LEAN, RICH, Grams
from mato.features.text.tokens import Tokens, tokenise
from mato.features.text.words import Words

__all__ = ["LEAN", "RICH", "Grams", "Tokens", "Words", "tokenise"]
