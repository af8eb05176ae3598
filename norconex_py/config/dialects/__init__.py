"""Norconex 2.x, deprecated 3.x spellings and Nutch, translated tree to tree into the native form."""
